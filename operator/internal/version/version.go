// Package version names this build.
package version

// Version is the product's version. The charts and the image tags are generated from it.
const Version = "0.1.0"
