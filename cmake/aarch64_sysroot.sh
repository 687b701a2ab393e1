#!/usr/bin/env bash
# aarch64_sysroot.sh FOLDER PACKAGES... unpacks Debian's arm64 packages, and all that they need, into a new folder.
# They cannot be installed, since LLVM's for two architectures conflict.
set -euo pipefail

root=$(realpath -m "$1")
shift
work=$root.partial
mkdir -p "$work"/{lists,cache/archives}/partial "$work/files"
touch "$work/status"

apt_for_arm() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache" "$@"
}
apt_for_arm update
apt_for_arm install -y --download-only --no-install-recommends "$@"
printf '%s\0' "$work"/cache/archives/*.deb | xargs -0 -P "$(nproc)" -I {} dpkg-deb -x {} "$work/files"

# A link to an absolute path would lead out of the folder.
find "$work/files" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln -sfnr "$work/files$(readlink "$link")" "$link"
done
# So would the library that LLVM names by its path.
sed -i "s|;/usr/lib/|;$root/usr/lib/|g" "$work"/files/usr/lib/llvm-*/lib/cmake/llvm/LLVMExports.cmake
mv "$work/files" "$root"
rm -rf "$work"
