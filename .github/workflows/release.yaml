name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  tag:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: hack/check-tag.sh "$GITHUB_REF_NAME"

  ci:
    needs: tag
    uses: ./.github/workflows/ci.yaml

  dist:
    needs: tag
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          # Nothing that another run left goes into a release.
          cache: false
      - run: >-
          make test-dist "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
          "CHARTS_URL=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist/
          compression-level: 0
          if-no-files-found: error
          retention-days: 7

  publish:
    needs: [ci, dist]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    defaults:
      run:
        shell: bash # with pipefail
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
      - run: sha256sum --check SHA256SUMS
      - name: Push the images
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for archive in ./*-image-*.tar.gz; do
            image=$(docker load --quiet --input "$archive" | sed -n 's/^Loaded image: //p')
            docker push "$image"
          done
      - name: Publish the files
        run: |
          prerelease=false
          [[ $GITHUB_REF_NAME != *-* ]] || prerelease=true
          gh release create "$GITHUB_REF_NAME" ./* --verify-tag --prerelease="$prerelease" \
            --notes "See [the changes]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md), and [how to install]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/docs/install.md)."
