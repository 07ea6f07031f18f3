# make deb        build gpudeb's own Debian package, in dist/
# make reference  write docs/reference.md from the commands' help

deb: bin/gpudeb
	scripts/install-packages debhelper dpkg-dev
	packaging/build-deb bin/gpudeb dist

reference: bin/gpudeb
	bin/gpudeb help --markdown > docs/reference.md

.PHONY: deb reference
