#!/bin/sh
# Lets `swc-gen try` ask about this machine. It is no part of the bundle.
# A request is one line: a tag that begins with this boot's ID, then a call of one of the functions below.
# The answer is what the call prints, and a line with the tag and the exit status.
executor=$1 unit=$2 received=$3
own=${0%/*}
state=/run/swc-try
port=/dev/virtio-ports/swc-try
export HOME=/root PATH="$PATH:${executor%/*}"

decode() { printf %s "$1" | base64 -d; }

trust_the_web_server() {
    if command -v update-ca-trust; then
        cp "$own/ca.crt" /etc/pki/ca-trust/source/anchors/swc-try.crt && update-ca-trust
    elif cp "$own/ca.crt" /usr/local/share/ca-certificates/swc-try.crt; then
        # Debian's update-ca-certificates would take minutes under emulation.
        cat "$own/ca.crt" >>/etc/ssl/certs/ca-certificates.crt
    else
        cp "$own/ca.crt" /etc/ssl/certs/swc-try.pem && update-ca-certificates
    fi
}

judge() {
    "$executor" status --json --wait --healthy >"$state/verdict.new" 2>&1
    # The first release has no --healthy.
    [ $? != 2 ] || "$executor" status --json --wait >"$state/verdict.new" 2>&1
    mv "$state/verdict.new" "$state/verdict"
}

# The first line says how far the boot has come.
look() {
    if [ -e "$state/verdict" ]; then
        echo verdict
        cat "$state/verdict"
        return
    fi
    if [ ! -e "$state/judging" ]; then
        # The executor may not be there until its unit has accepted the bundle, or nothing is left that could.
        case $(systemctl is-active "$unit") in
        activating) [ -e "$received" ] || echo receiving ;;
        active | failed) ;;
        *) jobs=$(systemctl list-jobs --no-legend) && [ -z "$jobs" ] || echo booting ;;
        esac >"$state/stage"
        if read -r stage <"$state/stage"; then
            echo "$stage"
            return
        fi
        : >"$state/judging"
        judge </dev/null >/dev/null 2>&1 &
    fi
    echo status
    "$executor" status --json
}

snapshot() { "$executor" status --json --healthy 2>/dev/null || [ $? != 2 ] || "$executor" status --json; }

unwell_units() { sleep 10; systemctl list-units --plain --no-legend --state=failed,auto-restart; }

unit_log() { journalctl --boot --quiet --no-pager --output=cat --lines="$2" --unit="$1"; }

whole_log() { journalctl --quiet --no-pager --lines=20000; }

put() {
    mkdir -p "${1%/*}/" && (umask 077 && decode "$2" >"$1.swc-try") && mv "$1.swc-try" "$1"
}

# Through a file, so that what the command leaves running does not hold the port.
run() {
    (cd "$HOME" && sh -c "$(decode "$1")") >"$state/output" 2>&1
    status=$?
    tail -c 1000000 "$state/output"
    rm "$state/output"
    return $status
}

restart() { systemctl --no-block reboot; }

free_the_terminal() { systemctl stop serial-getty@hvc0.service; }

shell() {
    cd "$HOME" && TERM=$3 setsid -w -c sh -c 'stty sane rows "$0" cols "$1"; exec bash -l' "$1" "$2" <>/dev/hvc0 >&0 2>&0
}

rm -rf "$state"
mkdir -m 700 "$state"
if [ -e "$own/ca.crt" ]; then trust_the_web_server >/dev/null 2>&1 && rm "$own/ca.crt"; fi
if [ -e /etc/udev/rules.d/90-swc-try.rules ]; then udevadm control --reload && udevadm trigger --subsystem-match=block; fi
until [ -e $port ]; do sleep 1; done
exec <>$port >&0
read -r boot </proc/sys/kernel/random/boot_id
printf '\nswc-try-agent %s\n' "$boot"
while read -r tag call; do
    case $tag in "$boot".*) ;; *) continue ;; esac
    eval "$call" </dev/null 2>&1
    printf '\n%s %s\n' "$tag" $?
done
