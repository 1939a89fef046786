// Jest prints its own report unless it is given a reporter.
module.exports = class {};
