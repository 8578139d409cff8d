# shellcheck shell=bash
# What the deploy and image checks share: a scratch folder, processes that end with the script,
# and a small simulated log.

work=$(mktemp -d)
started=()

clean_up() {
    kill "${started[@]}" 2> /dev/null || true
    wait
    rm -rf "$work"
}
trap clean_up EXIT

step() { echo "== $*"; }

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Shows a command's output only if it fails.
quietly() {
    "$@" > "$work/output" 2>&1 || { tail -n 60 "$work/output" >&2 && fail "$*"; }
}

fails_saying() {
    local words=$1 output
    shift
    if output=$("$@" 2>&1); then fail "this should have failed: $*"; fi
    [[ $output == *"$words"* ]] || fail "expected \"$words\" in: $output"
}

# Starts a server, which logs to $work/NAME.log.
start() {
    local name=$1
    shift
    "$@" > "$work/$name.log" 2>&1 &
    started+=($!)
}

wait_until() {
    local what=$1 deadline=$((SECONDS + 120))
    shift
    until "$@" > "$work/output" 2>&1; do
        if ((SECONDS > deadline)); then
            tail -n 20 "$work"/*.log "$work/output" >&2 || true
            fail "gave up waiting until $what"
        fi
        sleep 0.5
    done
}

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

need_debian_packages() {
    dpkg -s "$@" > /dev/null 2>&1 && return
    quietly apt-get update
    quietly apt-get install -y --no-install-recommends "$@"
}

# shellcheck disable=SC2034 # A user of simulated_log.
SIMULATED_USER=u1

# The last 60 days of 4,000 simulated visitors. Those who see the basket often buy the next day.
simulated_log() {
    awk -v now="$(date +%s)" 'BEGIN {
        srand(1); day = 86400
        print "user_id,timestamp,url,event"
        for (user = 4000; user > 0; user--) {
            time = now - 2 * day - int(user / 4000 * 58 * day)
            keen = rand() < 0.3
            printf "u%d,%d,/item/%d,pageview\n", user, time, rand() * 20
            if (keen) printf "u%d,%d,/basket,pageview\n", user, time + 60
            if (rand() < (keen ? 0.4 : 0.02)) printf "u%d,%d,,conversion\n", user, time + day
        }
    }'
}
