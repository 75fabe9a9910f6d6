#!/bin/sh
# "set" gives the boot loader the kernel's arguments, and reboots a node that is on its first boot. "remove" takes them away.
set -euf
wanted='intel_iommu=on'
state=/var/lib/swc
finished=/var/lib/swc/done
# What the boot loader was last given.
given=$state/kernel-arguments
# The boot that asked for a reboot, and for which arguments.
asked=$state/kernel-arguments-reboot

fail() { echo "$*" >&2; exit 1; }
record() { echo "$2" >"$1.new"; sync "$1.new"; mv "$1.new" "$1"; sync; }

if [ "$1" = remove ]; then
  [ -e $given ] || exit 0
  wanted=
fi
command -v update-grub >/dev/null || fail "this machine has no update-grub: give the arguments where it boots from"
file=/etc/default/grub.d/zz-swc.cfg
[ -n "$wanted" ] || rm -f "$file"
update-grub
record $given "$wanted"

lacking=
for word in $wanted; do
  case " $(cat /proc/cmdline) " in *" $word "*) ;; *) lacking="$lacking $word" ;; esac
done
[ -n "$lacking" ] || exit 0
if [ -e $finished ]; then
  echo "in force after the next reboot:$lacking"
  exit 0
fi

boot=$(cat /proc/sys/kernel/random/boot_id)
case $(cat $asked 2>/dev/null) in
  "$boot "*) ;;
  *" for $wanted") fail "the kernel lacks$lacking even after a reboot: give the arguments where the machine boots from" ;;
esac
# A machine that forgets having rebooted would do so for ever.
case $(stat -f -c %T $state) in
  overlayfs | ramfs | tmpfs) fail "this system runs from memory: give the arguments to its boot server" ;;
esac
record $asked "$boot for $wanted"

# The system's own first boot must be over, or it would begin again.
for _ in $(seq 600); do
  systemctl list-jobs --no-legend 'cloud-*' '*ignition*' 'first-boot-complete.*' | grep -q . || break
  sleep 1
done
echo "rebooting once, for:$lacking"
# The executor must be stopped before it can take this script's end for a failure.
trap 'sleep 2; exit 1' TERM
systemctl --no-block start reboot.target --job-mode=replace-irreversibly
sleep 600 &
wait
fail "the machine did not reboot"
