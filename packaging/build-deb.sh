#!/bin/sh
# Packs a built binary as a Debian package, and prints the package's path.
# Usage: packaging/build-deb.sh [BINARY [OUTPUT_FOLDER]]
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
binary=${1:-$root/target/release/opscope}
output=${2:-$root/target}
if [ ! -x "$binary" ]; then
    echo "$binary is not there; run \`cargo build --release\` first" >&2
    exit 2
fi

version=$("$binary" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
glibc=$(objdump -T "$binary" | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -V | tail -n1)

umask 022
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
chmod 755 "$stage"
share=$stage/usr/share

install -Ds "$binary" "$stage/usr/bin/opscope"
install -Dm644 "$root/packaging/opscope.desktop" "$share/applications/opscope.desktop"
install -Dm644 "$root/packaging/opscope-mime.xml" "$share/mime/packages/opscope.xml"
install -Dm644 "$root/assets/icon.svg" "$share/icons/hicolor/scalable/apps/opscope.svg"
install -Dm644 -t "$share/doc/opscope" "$root/README.md"
cat "$root"/LICENSE* >"$share/doc/opscope/copyright"

completions() {
    mkdir -p "$(dirname "$2")"
    "$binary" completions "$1" >"$2"
}
completions bash "$share/bash-completion/completions/opscope"
completions zsh "$share/zsh/vendor-completions/_opscope"
completions fish "$share/fish/vendor_completions.d/opscope.fish"

# The window loads its libraries at run time, so the subcommands work without them.
mkdir "$stage/DEBIAN"
cat >"$stage/DEBIAN/control" <<CONTROL
Package: opscope
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-The opscope project}
Installed-Size: $(du -sk "$stage/usr" | cut -f1)
Depends: libc6 (>= $glibc), libgcc-s1
Recommends: libgl1, libegl1, libx11-6, libx11-xcb1, libxcursor1, libxi6, libxkbcommon0, libxkbcommon-x11-0, libwayland-client0, libwayland-egl1, libfontconfig1, xdg-desktop-portal | zenity
Suggests: fonts-noto-cjk
Section: devel
Priority: optional
Description: inspector for neural-network model files
 Draws ONNX, Paddle, Paddle Lite, MNN, TNN, TFLite and ncnn models, infers
 every tensor's shape, and finds the op that breaks a converted model.
CONTROL

mkdir -p "$output"
package=$output/opscope_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$stage" "$package" >&2
echo "$package"
