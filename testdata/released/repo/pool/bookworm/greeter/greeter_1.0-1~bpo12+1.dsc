Format: 3.0 (quilt)
Source: greeter
Binary: greeter
Architecture: any
Version: 1.0-1~bpo12+1
Maintainer: Test Maintainer <test@example.org>
Package-List:
 greeter deb misc optional arch=any
Checksums-Sha1:
 03697705fb87730253984c8a95221a67fa018e17 214 greeter_1.0.orig.tar.gz
 0599981b8b39d87f3448310f02a926bc8bda82ea 1404 greeter_1.0-1~bpo12+1.debian.tar.xz
Checksums-Sha256:
 41bee57f6951bf1f33f46ed3ed8d2451028027bdd120b64e193c4484ed63b4e7 214 greeter_1.0.orig.tar.gz
 ee9c155537190957d26a6bdecfc6e9cd6061c83b6a63172796550b3d43f04fc6 1404 greeter_1.0-1~bpo12+1.debian.tar.xz
Files:
 6d6bcc820f0c92be52d8b63f3fb9b4b6 214 greeter_1.0.orig.tar.gz
 65634dd7f39c65c734695ac7b035dc25 1404 greeter_1.0-1~bpo12+1.debian.tar.xz
Gpudeb-Input: c875af10b9181aaa8eddd72a4728ca009f93263107522a9a8f6251f3e99b99d1
