apiVersion: v2
name: tagwire
description: Keeps Argo CD Applications on the newest allowed container image and chart
type: application
version: 0.2.0
appVersion: 0.2.0
