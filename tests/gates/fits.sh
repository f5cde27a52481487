# The fitting scripts still give the committed tables.
. "$(dirname "$0")/common.sh"
python=$2
numbers() { tr -d ' \\\n'; }
diff <("$python" tools/fit/normal.py | numbers) <(numbers <include/isorand/element/normal_coefficients.h)
"$python" tools/fit/sine_table.py --simulate
