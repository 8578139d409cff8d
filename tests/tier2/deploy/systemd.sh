# shellcheck shell=bash
step "the systemd unit"
unit=$deploy/systemd/kehai.service
sed -i "s|/usr/local/bin/kehai|$KEHAI|" "$unit"
# An unknown setting is only a warning, so the output is read too.
complaints=$(systemd-analyze verify "$unit" 2>&1) || fail "$complaints"
[[ $complaints != *kehai.service* ]] || fail "$complaints"
# Exposure runs from 0 to 100.
quietly systemd-analyze security --offline=true --threshold=15 "$unit"
