# shellcheck shell=bash
# What quickstart, check and lint share. Sourcing it moves to the top of the source tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
prefix=$PWD/build/prefix

# Installs those of the Debian packages that are missing, as root or through sudo.
install_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    # An unrelated source that is out of reach must not stop the installation.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
    install_packages autoconf automake g++ libhwloc-dev libhwy-dev libopenmpi-dev libtool libucx-dev make \
        openmpi-bin pkg-config
}

# Configures in build/ with the given options, and installs into build/prefix.
build_and_install() {
    echo "Building Sidewire in build/" >&2
    [[ -x configure ]] || ./autogen.sh
    mkdir -p build
    (cd build && ../configure --quiet --prefix="$prefix" "$@")
    make -C build --silent -j"$(nproc)" LIBTOOLFLAGS=--silent install >/dev/null
}
