package main

// Mozilla's certificate authorities are trusted where the system has none, as in the container image.
import _ "golang.org/x/crypto/x509roots/fallback"
