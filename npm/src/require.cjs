// The require function of this directory. Unlike import.meta, it also works in the CommonJS build.
module.exports = require;
