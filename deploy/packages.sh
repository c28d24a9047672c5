# shellcheck shell=bash
# Sourced by the scripts that set up a fresh Debian or Ubuntu machine.

# Installs what building and running Assay needs, and the packages named, unless they are there.
install_packages() {
    local package missing=() as_root=()
    for package in gcc libc6-dev cmake make pkg-config libuv1-dev libjansson-dev libhiredis-dev \
        libxxhash-dev libcurl4-openssl-dev libzmq3-dev libmicrohttpd-dev librandomx-dev \
        libssl-dev ocl-icd-opencl-dev redis-server "$@"; do
        # A virtual package, such as pkg-config on newer releases, counts through its provider.
        dpkg-query -W -f='${db:Status-Status} ${Package}, ${Provides},\n' |
            grep -E "^installed (.*, )?${package}[, ]" >/dev/null || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}"
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build DIRECTORY [CMAKE OPTION...]
build() {
    cmake -S . -B "$@" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF
    cmake --build "$1" --parallel "$(nproc)"
}
