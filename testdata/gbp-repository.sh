# Makes demo/, a gbp repository of demo 1.0-1 whose patches gbp pq exported, and demo-1.1.tar.gz beside it.
# Upstream has taken taken.patch, moved the lines of moved.patch, and changed those of clash.patch.
set -e
git config --global user.name 'Test Maintainer'
git config --global user.email test@example.org
git config --global init.defaultBranch master
mkdir -p demo-1.0 && cd demo-1.0
for file in taken moved clash other; do seq -f "$file %g" 12 >$file; done
cd .. && cp -r demo-1.0 demo-1.1 && tar czf demo_1.0.orig.tar.gz demo-1.0
cd demo-1.1
sed -i 's/^taken 6/fixed/' taken && sed -i '1i first' moved && sed -i 's/^clash 6/theirs/' clash && echo new >added
cd .. && tar czf demo-1.1.tar.gz demo-1.1
mkdir -p demo-1.0/debian/source && cd demo-1.0/debian
echo '3.0 (quilt)' >source/format
printf '#!/usr/bin/make -f\nclean:\n' >rules && chmod +x rules
printf 'Source: demo\nMaintainer: Test Maintainer <test@example.org>\nRules-Requires-Root: no\n\n' >control
printf 'Package: demo\nArchitecture: all\nDescription: demo\n' >>control
printf 'demo (1.0-1) unstable; urgency=medium\n\n  * Initial release.\n\n' >changelog
printf ' -- Test Maintainer <test@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n' >>changelog
cd ../.. && dpkg-source -b demo-1.0 && gbp import-dsc --pristine-tar demo_1.0-1.dsc
cd demo && gbp pq import
for file in taken moved clash; do sed -i "s/^$file 6/fixed/" $file && git commit -qam $file; done
gbp pq export --drop --no-patch-numbers && git add debian && git commit -qm 'Add patches'
