// Runs a Python script in Pyodide: node pyodide.mjs NODE_MODULES PACKAGES CHECKOUT SCRIPT [ARGUMENT...]
// The script's path is relative to the checkout.
import { createRequire } from "node:module";
import { join } from "node:path";

const [modules, packages, checkout, ...command] = process.argv.slice(2);
const { loadPyodide } = createRequire(import.meta.url)(join(modules, "pyodide"));
const pyodide = await loadPyodide({ env: { PYTHONDONTWRITEBYTECODE: "1" } });
pyodide.mountNodeFS("/packages", packages);
pyodide.mountNodeFS("/checkout", checkout);
pyodide.globals.set("command", pyodide.toPy(command));
process.exitCode = pyodide.runPython(`
import os, runpy, sys, traceback

os.chdir("/checkout")
sys.path[:0] = ["/checkout", "/checkout/tests", "/packages"]
sys.dont_write_bytecode = True
sys.argv = command
status = 0
try:
    runpy.run_path(command[0], run_name="__main__")
except SystemExit as end:
    status = 1 if end.code else 0
    if isinstance(end.code, str):
        print(end.code, file=sys.stderr)
except BaseException:
    traceback.print_exc()
    status = 1
status
`);
