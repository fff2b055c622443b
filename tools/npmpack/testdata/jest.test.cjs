require("./suite.cjs")(test, require("pirig"));
