#!/bin/sh
# Prepares a system for autopkgtest, and prints the name of the user that can run the tests.
# Usage: prepare.sh USER sudo|plain [DEVICE...]
set -eu
user=$1 mode=$2
shift 2

join_group() {
    getent group "$1" >/dev/null || echo "host$1:x:$1:" >>/etc/group
    name=$(getent group "$1" | cut -d: -f1)
    sed -i -E "/^$name:/ { s/:\$/:$user/; t; s/\$/,$user/ }" /etc/group
}

can_use() {
    su -s /bin/sh "$1" -c 'test -r "$0" && test -w "$0"' "$2"
}

install -d -o "$user" -g "$user" "/home/$user"
sed -i "/^$user:/ s|:/nonexistent:/bin/sh\$|:/home/$user:/bin/bash|" /etc/passwd

if [ "$mode" = sudo ]; then
    join_group sudo
    install -d /etc/sudoers.d
    printf '%s\n' 'Defaults verifypw=any' '%sudo ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/gpudeb
    chmod 440 /etc/sudoers.d/gpudeb
fi

# The machine's libraries come last, so that the system's own are used wherever it has them.
if [ -d /usr/lib/gpudeb-host ]; then
    echo /usr/lib/gpudeb-host >/etc/ld.so.conf.d/zz-gpudeb-host.conf
    ldconfig 2>/dev/null
fi

# Without root on the machine, the device's group is out of reach, and only this system's root is the machine's user.
runner=$user
for device; do
    can_use "$user" "$device" || join_group "$(stat -c %g "$device")"
    can_use "$user" "$device" || runner=root
    if ! can_use "$runner" "$device"; then
        echo "$device is open to you only through a group, which a sandbox cannot keep"
        echo "to allow it, as root: setfacl -m u:YOUR_NAME:rw $device"
        exit 1
    fi
done
echo "$runner"
