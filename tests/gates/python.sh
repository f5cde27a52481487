# The fitting scripts still give the committed tables, and NumPy and safetensors read what gen writes.
. "$(dirname "$0")/common.sh"
python=$2
numbers() { tr -d ' \\\n'; }
diff <("$python" tools/fit/normal.py | numbers) <(numbers <include/isorand/element/normal_coefficients.h)
"$python" tools/fit/sine_table.py --simulate
cd "$scratch"
"$python" "$root/tests/read_back.py" "$build/bin/isorand"
