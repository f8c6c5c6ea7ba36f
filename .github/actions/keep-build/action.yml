name: Keep a build
description: Uploads a platform's folder of prebuilds/ for later jobs, in an archive that keeps its programs executable
inputs:
  platform:
    description: The folder's name, and the artifact's
    required: true
  suffix:
    description: Added to the artifact's name
    default: ''
runs:
  using: composite
  steps:
    - run: tar -cf "build-$PLATFORM$SUFFIX.tar" "prebuilds/$PLATFORM"
      shell: bash
      env:
        PLATFORM: ${{ inputs.platform }}
        SUFFIX: ${{ inputs.suffix }}
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.platform }}${{ inputs.suffix }}
        path: build-*.tar
        if-no-files-found: error
