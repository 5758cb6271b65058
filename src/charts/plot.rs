//! A bar, line or scatter chart, or a histogram, of values that a worker has worked out.

use std::sync::Arc;

use icesonde_core::units::shorten;
use icesonde_protocol::plot::{Plot, PlotKind, PlotPoint, PlotScale};
use icesonde_ui_model::axis::{
    AxisUnit, Tick, label_stride, number_ticks, range_ticks, time_ticks, value_ticks,
};
use leptos::prelude::*;
use web_sys::PointerEvent;

use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{
    Anchor, centred_label, horizontal_line, label, max_text_width, path, text_width, tick,
};

const HEIGHT: f64 = 230.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = HEIGHT - 38.0;
const MAX_BAR_WIDTH: f64 = 56.0;
const LABEL_CHARACTERS: usize = 20;
/// A line of more points than this has no dots on it.
const MAX_DOTTED_POINTS: usize = 80;

/// The chart, with titled axes, a legend and a tooltip for the point under the pointer.
#[component]
pub fn PlotChart(plot: Arc<Plot>) -> impl IntoView {
    let series = plot.series.iter().enumerate();
    let mut entries = Vec::from_iter(
        series.map(|(index, name)| LegendEntry::new(format!("swatch series-{index}"), name)),
    );
    if plot.points.iter().any(|point| point.is_gap) {
        entries.push(LegendEntry::new("swatch gap", "no data"));
    }
    let label = format!("{} by {}", plot.y_title, plot.x_title);
    let draw = Callback::new(move |width| PlotLayout::new(plot.clone(), width).draw());
    view! {
        <div>
            <ChartFrame label height=HEIGHT draw />
            <Legend entries />
        </div>
    }
}

/// Where a chart's values lie at one width.
struct PlotLayout {
    plot: Arc<Plot>,
    y_ticks: Vec<Tick<f64>>,
    left: f64,
    right: f64,
    /// The positions at the two ends of the horizontal axis.
    x_range: [f64; 2],
}

impl PlotLayout {
    fn new(plot: Arc<Plot>, width: f64) -> Self {
        let values = plot
            .points
            .iter()
            .flat_map(|point| &point.values)
            .flatten()
            .copied();
        let y_ticks = if plot.is_in_bytes {
            let ticks = value_ticks(values.fold(0.0, f64::max) as u64, AxisUnit::Bytes);
            let as_number = |Tick { value, text }| Tick {
                value: value as f64,
                text,
            };
            ticks.into_iter().map(as_number).collect()
        } else {
            number_ticks(values)
        };

        let x_range = match (plot.scale, plot.points.first(), plot.points.last()) {
            (PlotScale::Numbers | PlotScale::Times, Some(first), Some(last)) => {
                let end = last.end.unwrap_or(last.position);
                let margin = if end > first.position {
                    end / 50.0 - first.position / 50.0
                } else {
                    1.0
                };
                [first.position - margin, end + margin]
            }
            _ => [-0.5, plot.points.len().max(1) as f64 - 0.5],
        };
        Self {
            left: max_text_width(y_ticks.iter().map(|tick| &tick.text)) + 10.0,
            right: width,
            plot,
            y_ticks,
            x_range,
        }
    }

    fn x(&self, position: f64) -> f64 {
        let [from, to] = self.x_range;
        self.left + (self.right - self.left) * ((position - from) / (to - from))
    }

    fn y(&self, value: f64) -> f64 {
        let least = self.y_ticks.first().map_or(0.0, |tick| tick.value);
        let most = self.y_ticks.last().map_or(1.0, |tick| tick.value);
        BOTTOM - (BOTTOM - TOP) * ((value - least) / (most - least))
    }

    /// Returns the left and the right end of a point's room.
    fn slot(&self, index: usize, point: &PlotPoint) -> [f64; 2] {
        match self.plot.scale {
            PlotScale::Labels => [index as f64 - 0.5, index as f64 + 0.5],
            _ => [point.position, point.end.unwrap_or(point.position)],
        }
        .map(|position| self.x(position))
    }

    fn centre(&self, index: usize, point: &PlotPoint) -> f64 {
        let [from, to] = self.slot(index, point);
        from.midpoint(to)
    }

    fn x_ticks(&self) -> Vec<Tick<f64>> {
        let [from, to] = self.x_range;
        let room = self.right - self.left;
        match self.plot.scale {
            PlotScale::Numbers => range_ticks(from, to, (room / 80.0) as usize),
            PlotScale::Times => time_ticks(from as i64, to as i64, (room / 90.0) as usize)
                .into_iter()
                .map(|Tick { value, text }| Tick {
                    value: value as f64,
                    text,
                })
                .collect(),
            PlotScale::Labels => {
                let points = self.plot.points.iter();
                let texts =
                    Vec::from_iter(points.map(|point| shorten(&point.label, LABEL_CHARACTERS)));
                let stride = label_stride(max_text_width(&texts) + 14.0, room / texts.len() as f64);
                let ticks = texts.into_iter().zip(0..).step_by(stride);
                ticks
                    .map(|(text, index)| Tick {
                        value: f64::from(index),
                        text,
                    })
                    .collect()
            }
        }
    }

    fn axes(&self) -> Vec<AnyView> {
        let mut marks = vec![
            label(0.0, 11.0, Anchor::Start, &self.plot.y_title),
            centred_label(
                self.left.midpoint(self.right),
                HEIGHT - 4.0,
                self.right,
                self.plot.x_title.clone(),
            ),
        ];
        for Tick { value, text } in &self.y_ticks {
            let y = self.y(*value);
            marks.push(horizontal_line("rule", y, self.left, self.right));
            marks.push(label(self.left - 6.0, y + 4.0, Anchor::End, text));
        }
        for Tick { value, text } in self.x_ticks() {
            let x = self.x(value);
            // A label that was pushed in from the right would run into its neighbour.
            if x + text_width(&text) / 2.0 <= self.right + 6.0 {
                marks.push(tick(x, BOTTOM));
                marks.push(centred_label(x, BOTTOM + 16.0, self.right, text));
            }
        }
        marks
    }

    /// Draws one series as a path or two, however many points it has.
    fn series(&self, number: usize) -> AnyView {
        let Plot {
            kind,
            points,
            series,
            ..
        } = &*self.plot;
        let mut filled = String::new();
        let mut line = String::new();
        let mut command = 'M';
        for (index, point) in points.iter().enumerate() {
            let Some(&Some(value)) = point.values.get(number) else {
                command = 'M';
                continue;
            };
            let x = self.centre(index, point);
            let y = self.y(value);
            if let PlotKind::Bars | PlotKind::Histogram = kind {
                let [from, to] = self.slot(index, point);
                let room = match kind {
                    PlotKind::Bars => (0.8 * (to - from)).min(MAX_BAR_WIDTH * series.len() as f64),
                    _ => to - from - 1.0,
                };
                let width = room / series.len() as f64;
                let left = x - room / 2.0 + width * number as f64;
                // A value that is not zero stays in sight, however small it is.
                let zero = self.y(0.0);
                let top = if value != 0.0 && (y - zero).abs() < 1.0 {
                    zero - value.signum()
                } else {
                    y
                };
                filled += &format!(
                    "M{left:.1} {zero:.1}V{top:.1}h{:.1}V{zero:.1}Z",
                    width.max(0.6)
                );
                continue;
            }

            if *kind == PlotKind::Dots || points.len() <= MAX_DOTTED_POINTS || command == 'M' {
                filled += &format!("M{:.1} {y:.1}a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0", x - 2.5);
            }
            if *kind == PlotKind::Lines {
                line += &format!("{command}{x:.1} {y:.1}");
                command = 'L';
            }
        }
        (
            path(format!("line series-{number}"), line),
            path(format!("bar series-{number}"), filled),
        )
            .into_any()
    }

    fn gaps(&self) -> AnyView {
        let gaps = self
            .plot
            .points
            .iter()
            .enumerate()
            .filter(|(_, point)| point.is_gap);
        let bands = gaps.map(|(index, point)| {
            let [from, to] = self.slot(index, point);
            format!("M{from:.1} {TOP}H{to:.1}V{BOTTOM}H{from:.1}Z")
        });
        path("bar gap", bands.collect())
    }

    /// Finds the point that is nearest to the pointer. Only among dots does its height count.
    fn point_at(&self, x: f64, y: f64) -> Option<(f64, String)> {
        let distance = |(index, point): &(usize, &PlotPoint)| {
            let heights = point
                .values
                .iter()
                .flatten()
                .map(|value| (self.y(*value) - y).abs());
            let down = match self.plot.kind {
                PlotKind::Dots => heights.fold(HEIGHT, f64::min),
                _ => 0.0,
            };
            (self.centre(*index, point) - x).hypot(down)
        };
        let points = self.plot.points.iter().enumerate();
        let (index, point) =
            points.min_by(|left, right| distance(left).total_cmp(&distance(right)))?;
        Some((
            self.centre(index, point),
            format!("{}\n{}", point.label, point.details),
        ))
    }

    fn draw(self) -> AnyView {
        let mut marks = self.axes();
        marks.push(self.gaps());
        marks.extend((0..self.plot.series.len()).map(|number| self.series(number)));

        let hovered = RwSignal::new(None::<(f64, String)>);
        let pane = format!("M{} {TOP}H{}V{BOTTOM}H{0}Z", self.left, self.right);
        let on_move = move |event: PointerEvent| {
            hovered.set(self.point_at(event.offset_x().into(), event.offset_y().into()));
        };
        view! {
            {marks}
            <path class="hover" d=move || hovered.get().map(|(x, _)| format!("M{x:.1} {TOP}V{BOTTOM}")) />
            <path
                class="pane pointing"
                d=pane
                data-tip=move || hovered.get().map(|(_, tip)| tip)
                on:pointermove=on_move
                on:pointerleave=move |_| hovered.set(None)
            />
        }
        .into_any()
    }
}
