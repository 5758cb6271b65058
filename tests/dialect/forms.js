// The forms of generated expressions, by their type. `<int>` stands for any expression of that type, and `?(a|b)` for a choice.
// Quotients and averages of decimals are left out, as they have more digits here on purpose.

const ANY_TYPE = [
  'CASE WHEN <boolean> THEN <same> ELSE <same> END',
  'CASE WHEN <boolean> THEN <same> END',
  'CASE <int> WHEN <int> THEN <same> WHEN <int> THEN <same> END',
  'coalesce(<same>, <same>)',
]
const COMPARED = [['int', 'int'], ['int', 'int'], ['int', 'long'], ['int', 'decimal'], ['double', 'double'], ['double', 'int'], ['decimal', 'decimal'],
  ['text', 'text'], ['date', 'date'], ['timestamp', 'timestamp'], ['date', 'timestamp'], ['boolean', 'boolean']]
const COMPARISONS = COMPARED.flatMap(([left, right]) => [
  `<${left}> ?(=|<>|<|<=|>|>=) <${right}>`,
  `<${left}> ?(=|<>|IS DISTINCT FROM|IS NOT DISTINCT FROM) <${right}>`,
  `<${left}> ?(|NOT) ?(BETWEEN <${right}> AND <${right}>|IN (<${right}>, <${right}>, <${right}>))`,
])

/** DuckDB gives these the meaning that Trino does. */
export const STANDARD = {
  int: [...ANY_TYPE, '<int> ?(+|-|*) <int>', '<int> ?(/|%) nullif(<int>, 0)', '- <int>', 'abs(<int>)', 'nullif(<int>, <int>)', 'CAST(<decimal> AS integer)', 'CAST(<boolean> AS integer)'],
  long: [...ANY_TYPE, '<long> ?(+|-) <int>', '<long> ?(/|%) nullif(<int>, 0)', 'CAST(<int> AS bigint)', 'length(<text>)', 'position(<text> IN <text>)', 'EXTRACT(?(YEAR|MONTH|DAY) FROM <date>)', 'EXTRACT(?(HOUR|MINUTE) FROM <timestamp>)'],
  double: [...ANY_TYPE, '<double> ?(+|-|*) <double>', '<double> / ?(2|4|-8)', '<double> + <int>', '?(abs|floor|ceil)(<double>)', 'CAST(<int> AS double)'],
  decimal: [...ANY_TYPE, '<decimal> ?(+|-) <decimal>', '<decimal> * ?(2|-3)', 'abs(<decimal>)', 'CAST(CAST(<decimal> AS decimal(9,1)) AS decimal(10,2))', 'CAST(<int> AS decimal(12,2))'],
  text: [...ANY_TYPE, '<text> || <text>', '?(upper|lower|trim)(<text>)', 'substring(<text> FROM ?(1|2|3) FOR ?(0|1|2))', 'CAST(<int> AS varchar)', 'CAST(<date> AS varchar)', 'nullif(<text>, <text>)'],
  boolean: [
    ...ANY_TYPE, ...COMPARISONS,
    ...Array(6).fill(['<boolean> ?(AND|OR) <boolean>', 'NOT <boolean>']).flat(),
    ...['int', 'text', 'double', 'boolean', 'date'].map(type => `<${type}> IS ?(|NOT) NULL`),
    "<text> ?(|NOT) LIKE ?('a%'|'%b%'|'_'|'a_b'|'%'|'a\\b'|'50!%' ESCAPE '!'|<text>)",
  ],
  date: [...ANY_TYPE, 'CAST(<timestamp> AS date)'],
  timestamp: [...ANY_TYPE, "<timestamp> ?(+|-) INTERVAL ?('1' DAY|'90' MINUTE|'1' MONTH|'1' YEAR)", 'CAST(<date> AS timestamp(6))'],
}

const UNIT = "?('day'|'week'|'month'|'quarter'|'year')"
const FINE_UNIT = "?('millisecond'|'second'|'minute'|'hour'|'day'|'week'|'month'|'year')"
const ZONE = "?('America/New_York'|'Asia/Kolkata'|'+02:00'|'UTC')"
const PART = '?(year|quarter|month|week|day|day_of_week|day_of_year|year_of_week)'
const DOCUMENT = `?('{"a":1,"ab":{"a":null}}'|'7'|'{"a":"x'|json_format(CAST(<map> AS json))|json_format(CAST(<list> AS json)))`

const TRINOS = {
  int: ['?(greatest|least)(<int>, <int>)', 'mod(<int>, nullif(<int>, 0))', 'try(<int> / <int>)', 'TRY_CAST(?(<text>|<long>|<double>) AS integer)', 'CAST(TRY_CAST(<int> * 20 AS tinyint) AS integer)',
    'round(<int>, -1)', 'sign(<int>)', 'if(<boolean>, <int>, <int>)', 'element_at(<list>, ?(1|2|-1|5))', 'try(<list>[<int>])', 'element_at(<map>, <text>)', '<struct>.x', '?(array_max|array_min)(<list>)',
    'reduce(<list>, 0, (total, x) -> total + x, total -> total)'],
  long: [`${PART}(?(<date>|<timestamp>|<instant>))`, `?(hour|minute|day|day_of_week|timezone_hour)(<instant> AT TIME ZONE ${ZONE})`, `date_diff(${UNIT}, <date>, <date>)`,
    `date_diff(${FINE_UNIT}, <timestamp>, <timestamp>)`, 'strpos(<text>, <text>)', 'cardinality(?(<list>|<map>))', 'array_position(<list>, <int>)', 'CAST(?(<double>|<decimal>) AS bigint)',
    'bitwise_?(and|or|xor)(<long>, <int>)', 'levenshtein_distance(<text>, <text>)', 'crc32(to_utf8(<text>))', 'to_milliseconds(<timestamp> - <timestamp>)'],
  double: ['?(round|truncate|sign)(<double>)', 'round(<double>, ?(1|-1))', '?(greatest|least)(<double>, <double>)', 'TRY_CAST(<text> AS double)', 'floor(to_unixtime(<instant>))'],
  decimal: ['round(<decimal>, ?(0|1))', '?(round|floor|ceil|truncate)(<decimal>)', '<decimal> * <decimal>', '<decimal> % nullif(<decimal>, 0)', 'TRY_CAST(?(<text>|<double>|<decimal>) AS decimal(4,1))', '<decimal> + <int>'],
  text: ['substr(<text>, <int>?(|, <int>))', 'concat(<text>, <text>, <text>)', "concat_ws('-', <text>, <text>)", 'replace(<text>, <text>, <text>)', '?(ltrim|rtrim|reverse)(<text>)',
    "?(lpad|rpad)(<text>, ?(0|3|5), 'xy')", "split_part(<text>, ?(','|'a'|''), ?(1|2|3))", 'translate(<text>, <text>, <text>)',
    "regexp_replace(<text>, ?('a'|'\\d+'|'b*'|'^.'|'\\W'), ?(''|'-'|'$0$0'))", "regexp_extract(<text>, ?('\\d'|'a.'|'\\w+$'))", 'CAST(<text> AS varchar(?(1|2)))',
    'CAST(?(<decimal>|<boolean>|<long>) AS varchar)', 'CAST(CAST(<timestamp> AS timestamp(?(0|3|6))) AS varchar)', 'CAST(abs(<double>) AS varchar)',
    `date_format(<timestamp>, ?('%Y-%m-%d %H:%i:%s'|'%b %e %y %j'|'%x-%v %W %r'))`, `format_datetime(<instant> AT TIME ZONE ${ZONE}, 'yyyy-MM-dd HH:mm ZZ')`,
    'to_iso8601(<date>)', 'to_hex(?(md5|xxhash64)(to_utf8(<text>)))', "array_join(<list>, ','?(|, 'n'))", '<struct>.y',
    `json_extract_scalar(${DOCUMENT}, ?('$.a'|'$.ab.a'|'$.0'|'$'))`, 'json_format(CAST(?(<list>|<map>|<struct>|<text>) AS json))'],
  boolean: ['contains(<list>, <int>)', 'starts_with(<text>, <text>)', "regexp_like(<text>, ?('^a'|'\\d$'|'b.'))", '?(any_match|all_match|none_match)(<list>, x -> x > <int>)',
    '<list> ?(=|<>|IS DISTINCT FROM) <list>', '(<int>, <text>) ?(=|<>) (<int>, <text>)', '(<int>, <int>) ?(|NOT) IN ((1, 1), (2, NULL), (<int>, 3))', 'arrays_overlap(<list>, <list>)',
    '<instant> ?(<|=|>=) ?(<instant>|<timestamp>|<date>)', '?(<list>|<map>|<struct>) IS NULL', 'TRY_CAST(<text> AS boolean)'],
  date: [`date_trunc(${UNIT}, <date>)`, `date_add(${UNIT}, <int>, <date>)`, "<date> ?(+|-) INTERVAL ?('1' DAY|'1' MONTH|'2' YEAR)", 'last_day_of_month(<date>)', `date(<instant> AT TIME ZONE ${ZONE})`, 'date(<timestamp>)'],
  timestamp: [`date_trunc(${FINE_UNIT}, <timestamp>)`, `date_add(${FINE_UNIT}, <int>, <timestamp>)`, 'CAST(CAST(<timestamp> AS timestamp) AS timestamp(6))', `CAST(<instant> AT TIME ZONE ${ZONE} AS timestamp(6))`],
  instant: [...ANY_TYPE, `date_trunc(${FINE_UNIT}, <instant> AT TIME ZONE ${ZONE}) AT TIME ZONE 'UTC'`,
    `date_add(${FINE_UNIT}, <int>, <instant> AT TIME ZONE ${ZONE}) AT TIME ZONE 'UTC'`, `with_timezone(<timestamp>, ${ZONE}) AT TIME ZONE 'UTC'`, "<instant> + INTERVAL '1' HOUR"],
  list: [...ANY_TYPE, 'ARRAY[<int>, <int>]', '<list> || ?(<list>|<int>)', '?(array_distinct|array_sort|reverse)(<list>)', 'array_sort(?(array_union|array_except|array_intersect)(<list>, <list>))', 'array_remove(<list>, <int>)',
    'slice(<list>, ?(1|2|-2), ?(0|1|3))', 'transform(<list>, x -> x + <int>)', 'filter(<list>, x -> x <> <int>)', 'array_sort(map_values(<map>))', 'zip_with(<list>, <list>, (x, y) -> coalesce(x, y))'],
  map: [...ANY_TYPE, 'map_concat(<map>, <map>)', 'map_filter(<map>, (key, value) -> value > <int>)', 'transform_values(<map>, (key, value) -> value * <int>)'],
  struct: [...ANY_TYPE, 'CAST(ROW(<int>, <text>) AS row(x integer, y varchar))'],
}

export const ALL = Object.fromEntries(Object.entries(TRINOS).map(([type, forms]) => [type, [...STANDARD[type] ?? [], ...forms]]))

/** The aggregates whose result does not depend on the order of the rows, by their type. */
export const STANDARD_AGGREGATES = {
  long: ['count(*)', 'count(*)', 'count(?(|DISTINCT) ?(<int>|<text>|<double>))', 'sum(?(|DISTINCT) <int>)'],
  int: ['?(min|max)(<int>)'],
  double: ['?(min|max|sum)(<double>)'],
  decimal: ['?(min|max|sum)(<decimal>)'],
  text: ['?(min|max)(<text>)'],
  boolean: ['bool_?(and|or)(<boolean>)'],
  date: ['?(min|max)(<date>)'],
  timestamp: ['?(min|max)(<timestamp>)'],
}
export const ALL_AGGREGATES = { ...STANDARD_AGGREGATES, long: [...STANDARD_AGGREGATES.long, 'count_if(<boolean>)', 'sum(<long>)', 'approx_distinct(<int>)', 'bitwise_or_agg(<int>)'] }
