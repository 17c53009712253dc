#!/bin/sh
# Checks that what users install works outside the checkout: `make install` from a fresh clone of the last commit, and
# this platform's archive from `make dist`. PLATFORMS names the archives to build.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
version=9.8.7
here=$(go env GOOS)-$(go env GOARCH)

git clone --quiet "file://$(pwd)" "$scratch/clone"
cp scripts/demo.sh "$scratch"
cd "$scratch"
make -s -C clone install PREFIX="$scratch/prefix" VERSION=$version
make -s -C clone dist VERSION=$version PLATFORMS="${PLATFORMS:-linux/amd64 darwin/arm64 windows/amd64}"
(cd clone/dist && sha256sum --check SHA256SUMS)
mkdir unpacked
tar -xzf "clone/dist/mcp-companion-$version-$here.tar.gz" -C unpacked
rm -rf clone

for binary in prefix/bin/mcp-companion unpacked/mcp-companion; do
	"$binary" version | grep -F $version
	sh demo.sh "$binary" >demo.log || { cat demo.log; exit 1; }
	echo "$binary runs the main job."
done
