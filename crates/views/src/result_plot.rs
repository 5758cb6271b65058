//! Makes a bar, line or scatter chart, or a histogram, of a result's rows.

use std::collections::HashMap;

use icesonde_core::units::{count, shorten};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::GridColumn;
use icesonde_protocol::plot::{Plot, PlotChoice, PlotKind, PlotPoint, PlotScale};
use icesonde_spec::instant::parse_instant;

use crate::cells::plain_text;
use crate::grid::arranged_rows::ArrangedRows;

const MAX_ROWS: usize = 5_000;
/// The page has this many colours that can be told apart.
const MAX_SERIES: usize = 9;
const LABEL_CHARACTERS: usize = 60;

fn refusal(detail: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Cause::NotCovered, detail).with_remedy(remedy)
}

/// The positions of the columns that a chart uses.
struct ChosenColumns {
    x: usize,
    ys: Vec<usize>,
    split_by: Option<usize>,
    /// The column that holds the end of each range of a histogram.
    end: Option<usize>,
}

impl ChosenColumns {
    /// A name that the result lacks counts as not given, since it may be from an earlier query.
    fn new(columns: &[GridColumn], choice: &PlotChoice) -> Result<Self> {
        let find = |name: &Option<String>| {
            columns
                .iter()
                .position(|column| Some(&column.title) == name.as_ref())
        };
        let x = find(&choice.x).unwrap_or(0);
        let split_by = find(&choice.split_by);
        let end = (choice.kind == PlotKind::Histogram).then_some(x + 1);
        let is_free = |index: &usize| ![Some(x), split_by, end].contains(&Some(*index));
        let mut ys: Vec<_> = match find(&choice.y) {
            Some(y) => vec![y],
            None => (0..columns.len()).filter(is_free).collect(),
        };
        ys.retain(|y| columns[*y].is_numeric);
        if split_by.is_some() {
            ys.truncate(1);
        }

        if ys.is_empty() {
            return Err(refusal(
                "a chart needs a column of numbers besides the one on its horizontal axis",
                "Select a number, such as count(*), or choose other columns.",
            ));
        }
        if ys.len() > MAX_SERIES {
            let detail = format!("a chart shows at most {MAX_SERIES} columns of numbers");
            return Err(refusal(
                detail,
                "Choose one column of values, or select fewer.",
            ));
        }
        Ok(Self {
            x,
            ys,
            split_by,
            end,
        })
    }
}

fn parse_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn parse_time(text: &str) -> Option<f64> {
    let time = parse_instant(text)?.and_utc();
    Some(time.timestamp_millis() as f64)
}

/// Charts every row, in the order in which they are arranged unless the axis has an order of its own.
pub(crate) fn plot_result(arranged: &ArrangedRows, choice: &PlotChoice) -> Result<Plot> {
    let rows = arranged.sheet();
    let order = arranged.rows(0..MAX_ROWS + 1);
    if order.len() > MAX_ROWS {
        let detail = format!("a chart shows at most {} rows", count(MAX_ROWS as u64));
        return Err(refusal(detail, "Add a GROUP BY or a LIMIT to the query."));
    }
    let columns = rows.columns();
    let chosen = ChosenColumns::new(&columns, choice)?;
    let text_at = |row: u32, column: usize| match rows.cell(row as usize, column) {
        Cell::Null => None,
        cell => Some(plain_text(cell)),
    };
    let label_at = |row, column| {
        text_at(row, column).map_or("null".to_owned(), |text| shorten(&text, LABEL_CHARACTERS))
    };

    // A row that has no place on an axis of numbers or times would be lost, so all get labels.
    let x_column = &columns[chosen.x];
    let parse = if x_column.is_numeric {
        parse_number
    } else {
        parse_time
    };
    let position_at = |row, column| parse(&text_at(row, column)?);
    let is_time = x_column.type_name.starts_with("timestamp") || x_column.type_name == "date";
    let has_positions = (x_column.is_numeric || is_time)
        && choice.kind != PlotKind::Bars
        && order
            .iter()
            .all(|row| position_at(*row, chosen.x).is_some());
    let scale = match (has_positions, is_time) {
        (false, _) => PlotScale::Labels,
        (true, true) => PlotScale::Times,
        (true, false) => PlotScale::Numbers,
    };

    let mut series = Vec::new();
    if chosen.split_by.is_none() {
        series.extend(chosen.ys.iter().map(|y| columns[*y].title.clone()));
    }
    let mut points = Vec::<PlotPoint>::new();
    let mut point_of_x = HashMap::<Option<String>, usize>::new();
    let mut split_values = Vec::new();
    for &row in &order {
        let mut first_series = 0;
        let mut shared_point = None;
        if let Some(column) = chosen.split_by {
            let value = text_at(row, column);
            first_series = split_values
                .iter()
                .position(|known| *known == value)
                .unwrap_or(series.len());
            if first_series == MAX_SERIES {
                let title = &columns[column].title;
                let detail = format!("{title} has more than {MAX_SERIES} values to split by");
                return Err(refusal(
                    detail,
                    "Split by another column, or filter this one.",
                ));
            }
            if first_series == series.len() {
                series.push(label_at(row, column));
                split_values.push(value);
            }
            let is_free = |index: &usize| {
                points[*index]
                    .values
                    .get(first_series)
                    .is_none_or(Option::is_none)
            };
            shared_point = point_of_x
                .get(&text_at(row, chosen.x))
                .copied()
                .filter(is_free);
        }

        let index = shared_point.unwrap_or_else(|| {
            let mut label = label_at(row, chosen.x);
            if let Some(end) = chosen.end {
                label += &format!(" up to {}", label_at(row, end));
            }
            points.push(PlotPoint {
                position: position_at(row, chosen.x).unwrap_or_default(),
                end: chosen.end.and_then(|end| position_at(row, end)),
                label,
                ..PlotPoint::default()
            });
            point_of_x.insert(text_at(row, chosen.x), points.len() - 1);
            points.len() - 1
        });
        let point = &mut points[index];
        point
            .values
            .resize(point.values.len().max(series.len()), None);
        for (number, &y) in (first_series..).zip(&chosen.ys) {
            point.values[number] = text_at(row, y).as_deref().and_then(parse_number);
            let separator = if point.details.is_empty() { "" } else { "\n" };
            point.details += &format!("{separator}{}: {}", series[number], label_at(row, y));
        }
    }
    if has_positions {
        points.sort_by(|left, right| left.position.total_cmp(&right.position));
    }

    let y_titles = chosen.ys.iter().map(|y| columns[*y].title.as_str());
    Ok(Plot {
        kind: choice.kind,
        scale,
        x_title: match scale {
            PlotScale::Times if x_column.type_name.ends_with("zone") => {
                format!("{}, in UTC", x_column.title)
            }
            _ => x_column.title.clone(),
        },
        y_title: shorten(&Vec::from_iter(y_titles).join(", "), LABEL_CHARACTERS),
        is_in_bytes: false,
        series,
        points,
    })
}
