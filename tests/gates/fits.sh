# The fitting script still gives the committed table.
. "$(dirname "$0")/common.sh"
python=$2
numbers() { tr -d ' \\\n'; }
diff <("$python" tools/fit/normal.py | numbers) <(numbers <include/isorand/element/normal_coefficients.h)
