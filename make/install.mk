# A system-wide install keeps settings and models in /etc and /var. Any other stays under PREFIX.
STATE_ROOT = $(filter-out /usr /usr/local,$(PREFIX))
SETTINGS_FILE = $(STATE_ROOT)/etc/nnservd/nnservd.ini
MODEL_FOLDER = $(STATE_ROOT)/var/lib/nnservd/models

INSTALLED = $(DESTDIR)$(PREFIX)
VERSION = $(shell sed -n 's/.*NNS_VERSION "\(.*\)"/\1/p' engine/include/nnservd.h)

# $(call install_demo,FOLDER)
install_demo = install -D -m 644 -t $(1)/digits examples/digits/digits.pd* && \
    install -D -m 644 -t $(1)/digit-image $(addprefix examples/digit-image/,net.json labels.txt)

# $(call install_relocated,SOURCE,TARGET)
install_relocated = sed -e 's|/usr/local|$(PREFIX)|' \
    -e 's|/etc/nnservd/nnservd.ini|$(SETTINGS_FILE)|' \
    -e 's|/var/lib/nnservd/models|$(MODEL_FOLDER)|' \
    -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(ENGINE_LIBS)|' $(1) \
    | install -D -m 644 /dev/stdin $(2)

# The manual is made by running the program, which a cross build can do only with an emulator.
MANUAL = $(if $(EMULATOR)$(filter $(MACHINE),$(shell uname -m)),$(BUILD)/nnservd.1)

$(BUILD)/nnservd.1: make/nnservd.1.in make/man-page $(BUILD)/nnservd
	@make/man-page $(EMULATOR) $(BUILD)/nnservd >$@.$$$$ && mv $@.$$$$ $@

.PHONY: install uninstall

install: $(BUILD)/nnservd $(BUILD)/libnnservd.a $(MANUAL)
	install -D -t $(INSTALLED)/bin $(BUILD)/nnservd
	install -D -m 644 -t $(INSTALLED)/lib $(BUILD)/libnnservd.a
	install -D -m 644 -t $(INSTALLED)/include engine/include/nnservd.h
	$(call install_demo,$(INSTALLED)/share/nnservd)
	install -m 644 -t $(INSTALLED)/share/nnservd/digits examples/digits/*.json
	install -m 644 -t $(INSTALLED)/share/nnservd/digit-image examples/digit-image/seven.png
	@$(call install_relocated,make/nnservd.pc.in,$(INSTALLED)/lib/pkgconfig/nnservd.pc)
	@$(call install_relocated,systemd/nnservd.service,$(INSTALLED)/lib/systemd/system/nnservd.service)
	install -D -m 644 -t $(INSTALLED)/lib/systemd/system systemd/nnservd.socket
	install -D -m 644 systemd/nnservd.sysusers $(INSTALLED)/lib/sysusers.d/nnservd.conf
	@$(if $(MANUAL),$(call install_relocated,$(MANUAL),$(INSTALLED)/share/man/man1/nnservd.1))
	@test -e $(DESTDIR)$(SETTINGS_FILE) || \
	    $(call install_relocated,config/nnservd.ini,$(DESTDIR)$(SETTINGS_FILE))
	@test -e $(DESTDIR)$(MODEL_FOLDER) || { $(call install_demo,$(DESTDIR)$(MODEL_FOLDER)); }
	@echo "Settings are in $(SETTINGS_FILE), and models in $(MODEL_FOLDER)."

# Settings and models are the user's, and stay.
uninstall:
	rm -f $(addprefix $(INSTALLED)/,bin/nnservd lib/libnnservd.a include/nnservd.h \
	    lib/pkgconfig/nnservd.pc lib/systemd/system/nnservd.service \
	    lib/systemd/system/nnservd.socket lib/sysusers.d/nnservd.conf share/man/man1/nnservd.1)
	rm -rf $(INSTALLED)/share/nnservd
