# `deps` installs only what the other goals on the command line need, and those in DEPS_FOR.

VENV ?= .venv
PYTHON = $(VENV)/bin/python
VENV_READY = $(VENV)/.installed
TFLITE_VENV ?= .venv-tflite
TFLITE_PYTHON = $(TFLITE_VENV)/bin/python
TFLITE_VENV_READY = $(TFLITE_VENV)/.installed
SERVING_VENV ?= .venv-serving
SERVING_VENV_READY = $(SERVING_VENV)/.installed
HUB_VENV ?= .venv-hub
HUB_VENV_READY = $(HUB_VENV)/.installed

# Their code is part of the program, so their notices go into the package and the image.
COMPILED_IN_PACKAGES = libnanopb-dev libxxhash-dev
BUILD_PACKAGES = libc6-dev libmicrohttpd-dev libuv1-dev libjansson-dev libopenblas-pthread-dev \
    libinih-dev libsystemd-dev libgnutls28-dev zlib1g-dev libjpeg62-turbo-dev libpng-dev \
    $(COMPILED_IN_PACKAGES)
UNIT_PACKAGES = check pkg-config libonnx-testdata
PYTHON_PACKAGES = python3-venv ca-certificates libgomp1
# Besides the tools, the libraries of nginx and perf_analyzer, which are only unpacked.
SERVER_TEST_PACKAGES = curl openssl systemd groff-base libpcre2-8-0 libssl3 libb64-0d
DEB_PACKAGES = debhelper
DEPLOYMENT_PACKAGES = $(DEB_PACKAGES) lintian debootstrap systemd-container buildah \
    docker-compose iproute2
BENCH_PACKAGES = wrk libpython3.11
LINT_PACKAGES = clang-format clang-tidy libc6-dev-arm64-cross
AARCH64_PACKAGES = gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

UNIT_GOALS = test-unit test-aarch64-quick $(PYTEST_GOALS) lint
PYTEST_GOALS = test test-python test-tflite test-plain512 test-sanitizers test-%san \
    test-aarch64 aarch64-test% test-deployment test-full coverage
PYTHON_GOALS = $(PYTEST_GOALS) lint format bench fuzz%

if_goal = $(if $(filter $(1),$(MAKECMDGOALS) $(DEPS_FOR)),$(2))
PACKAGES = $(BUILD_PACKAGES) \
    $(call if_goal,run example-%,curl ca-certificates) \
    $(call if_goal,$(PYTEST_GOALS),$(SERVER_TEST_PACKAGES)) \
    $(call if_goal,deb,$(DEB_PACKAGES)) \
    $(call if_goal,test-deployment test-full,$(DEPLOYMENT_PACKAGES)) \
    $(call if_goal,test test-python test-full coverage,chromium) \
    $(call if_goal,coverage test-full,gcovr) \
    $(call if_goal,$(UNIT_GOALS),$(UNIT_PACKAGES)) \
    $(call if_goal,$(PYTHON_GOALS),$(PYTHON_PACKAGES)) \
    $(call if_goal,bench,$(BENCH_PACKAGES)) \
    $(call if_goal,test-spills check-spills,python3) \
    $(call if_goal,check-spills test-full,clang) \
    $(call if_goal,fuzz%,clang libclang-rt-dev llvm) \
    $(call if_goal,test-aarch64% aarch64-% test-full,$(AARCH64_PACKAGES)) \
    $(call if_goal,lint format,$(LINT_PACKAGES))

export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: deps
deps:
	@make/install-packages $(PACKAGES)
	@$(call if_goal,$(PYTEST_GOALS),make/unpack-programs $(VENV)/bin prometheus prometheus promtool)
	@$(call if_goal,$(PYTEST_GOALS),make/unpack-programs $(VENV)/bin nginx nginx)

# Debian's interpreter, because the pins are those that its version can install.
$(VENV_READY): requirements-dev.txt
$(TFLITE_VENV_READY): requirements-tflite.txt
$(SERVING_VENV_READY): requirements-serving.txt
$(HUB_VENV_READY): requirements-hub.txt
$(VENV_READY) $(TFLITE_VENV_READY) $(SERVING_VENV_READY) $(HUB_VENV_READY): | $(AFTER_DEPS)
	test -x $(@D)/bin/python || /usr/bin/python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@touch $@
