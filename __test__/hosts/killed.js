'use strict'
// Dies while it has written a part of a converted model, with no chance to clean up.

const { convert } = require('../..')

const [checkpoint, output] = process.argv.slice(2)
const onProgress = ({ loaded, total }) => loaded > 0 && loaded < total && process.kill(process.pid, 'SIGKILL')
void convert(checkpoint, output, { onProgress })
