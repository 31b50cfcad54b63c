#!/usr/bin/env bash
# Usage: hack/check-tag.sh TAG
# Fails unless a release's tag names the product's version.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

[[ $1 == "v$VERSION" ]] || die "the tag is $1, but operator/internal/version says $VERSION, whose tag is v$VERSION"
