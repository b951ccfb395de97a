# The Debian package and the files of the image. Both hold the program as `make` builds it.

DEB_VERSION = $(VERSION)
DEB_MAINTAINER = nnservd contributors <nnservd@packages.invalid>
DEB_TREE = $(BUILD)/deb/nnservd
DEB_DATE = $(shell git log -1 --format=%cD 2>/dev/null || date -R)

$(BUILD)/nnservd: override LDFLAGS += -Wl,-z,relro,-z,now

.PHONY: deb
deb: $(BUILD)/nnservd $(BUILD)/libnnservd.a $(MANUAL)
	@rm -rf $(DEB_TREE) && mkdir -p $(DEB_TREE) && cp -r make/debian $(DEB_TREE)
	@$(MAKE) --silent install PREFIX=/usr DESTDIR=$(DEB_TREE)/staged >/dev/null
	@cp systemd/nnservd.sysusers $(DEB_TREE)/debian
	@tail --verbose --lines=+1 $(COMPILED_IN_PACKAGES:%=/usr/share/doc/%/copyright) \
	    >$(DEB_TREE)/debian/NOTICE
	@sed -i 's|@MAINTAINER@|$(DEB_MAINTAINER)|' $(DEB_TREE)/debian/control
	@printf '%s\n\n  * %s\n\n -- %s  %s\n' 'nnservd ($(DEB_VERSION)) unstable; urgency=medium' \
	    'Built from the sources of nnservd $(VERSION).' '$(DEB_MAINTAINER)' '$(DEB_DATE)' \
	    >$(DEB_TREE)/debian/changelog
	@cd $(DEB_TREE) && MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym debian/rules binary >/dev/null
	@mv --verbose $(BUILD)/deb/*.deb $(BUILD)

$(BUILD)/image: $(BUILD)/nnservd make/image-root FORCE
	@rm -rf $@ && make/image-root $@ $< $(COMPILED_IN_PACKAGES)

# The part of test-full that installs the package and runs the image. It needs root.
.PHONY: test-deployment
test-deployment: | $(AFTER_DEPS)
	$(MAKE) test-python FULL=1 HUB= SUITES=tests/deployment
