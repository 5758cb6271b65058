//! Charts, drawn in SVG at the size that they are shown, so that text never scales.

mod byte_map;
mod download;
mod heat_map;
mod histogram;
mod ranges;
mod ranked;
mod series;
mod strip;
mod strip_marks;
mod timeline;
mod trend;

use icesonde_ui_model::axis::{AxisUnit, value_ticks};
use leptos::html::Div;
use leptos::prelude::*;

pub use self::byte_map::byte_map;
pub use self::heat_map::heat_map;
pub use self::histogram::{Bars, histogram};
pub use self::ranges::ranges;
pub use self::ranked::ranked;
pub use self::series::series;
pub use self::strip::strip;
pub use self::strip_marks::StripMarks;
pub use self::trend::trend;
use crate::widgets::use_size;

/// A narrower box is still being laid out, and has no room beside its labels.
const MIN_WIDTH: f64 = 160.0;

/// A box of this height, in which `draw` is given the width. `label` describes it to a screen reader.
fn chart(
    label: String,
    height: f64,
    draw: impl Fn(f64) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let frame = NodeRef::<Div>::new();
    let size = use_size(frame);
    let marks = move || {
        Some(size.get().0)
            .filter(|width| *width >= MIN_WIDTH)
            .map(&draw)
    };
    let (title, has_failed) = (StoredValue::new(label.clone()), RwSignal::new(false));
    let button = move |format: &'static str| {
        let save = move |_| {
            let (Some(frame), title) = (frame.get_untracked(), title.get_value()) else {
                return;
            };
            wasm_bindgen_futures::spawn_local(async move {
                has_failed.try_set(
                    download::download(
                        &frame,
                        &format!(
                            "{}: {title}",
                            document().title().trim_end_matches(" · Icesonde")
                        ),
                        format == "PNG",
                    )
                    .await
                    .is_err(),
                );
            });
        };
        view! { <button class="quiet" class:failed=has_failed data-format=format aria-label=format!("Save as {format}") on:click=save></button> }.into_any()
    };
    view! {
        <div class="chart" node_ref=frame style:height=format!("{height}px")>
            <svg role="group" aria-label=label>{marks}</svg>
            <span class="saving">{button("SVG")}{button("PNG")}</span>
        </div>
    }
    .into_any()
}

#[derive(Clone, Copy)]
enum Anchor {
    Start,
    Middle,
    End,
}

fn label(x: f64, y: f64, anchor: Anchor, text: impl Into<String>) -> AnyView {
    let anchor = ["start", "middle", "end"][anchor as usize];
    view! { <text x=x y=y text-anchor=anchor>{text.into()}</text> }.into_any()
}

fn text_width(text: &str) -> f64 {
    icesonde_ui_model::widths::text_width(text, 11.0)
}

/// Centred on `x`, but kept inside the chart.
fn centred_label(x: f64, y: f64, width: f64, text: String) -> AnyView {
    let half = text_width(&text) / 2.0;
    label(x.min(width - half).max(half), y, Anchor::Middle, text)
}

fn line(class: &'static str, (x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> AnyView {
    view! { <line class=class x1=x1 y1=y1 x2=x2 y2=y2 /> }.into_any()
}

fn rect(class: impl Into<String>, x: f64, y: f64, width: f64, height: f64) -> AnyView {
    view! { <rect class=class.into() x=x y=y width=width.max(0.0) height=height.max(0.0) rx="2" /> }
        .into_any()
}

/// Marks that are a link, with a tooltip that also names it. Labels go beside it, lest the name differ from its text.
fn linked(
    href: impl Fn() -> String + Send + 'static,
    tip: String,
    class: &'static str,
    marks: Vec<AnyView>,
) -> AnyView {
    view! { <g class=class><a href=href aria-label=tip.replace('\n', ", ") data-tip=tip.clone()>{marks}</a></g> }
        .into_any()
}

/// Swatch classes with their meanings.
fn legend(entries: impl IntoIterator<Item = (String, String)>) -> AnyView {
    let entries = entries
        .into_iter()
        .map(|(class, text)| view! { <li><i class=class></i>{text}</li> });
    view! { <ul class="legend">{entries.collect_view()}</ul> }.into_any()
}

/// A vertical axis from zero to a round value.
struct ValueAxis {
    ticks: Vec<(u64, String)>,
    top: f64,
    bottom: f64,
}

impl ValueAxis {
    fn new(most: u64, unit: AxisUnit, top: f64, bottom: f64) -> Self {
        Self {
            ticks: value_ticks(most, unit),
            top,
            bottom,
        }
    }

    fn y(&self, value: u64) -> f64 {
        let most = self.ticks.last().map_or(1, |(value, _)| *value);
        self.bottom - (self.bottom - self.top) * value as f64 / most as f64
    }

    /// The room that its labels need.
    fn left(&self) -> f64 {
        self.ticks
            .iter()
            .map(|(_, text)| text_width(text))
            .fold(0.0, f64::max)
            + 10.0
    }

    fn draw(&self, right: f64) -> Vec<AnyView> {
        let left = self.left();
        let tick = |(value, text): &(u64, String)| {
            let y = self.y(*value);
            [
                line("rule", (left, y), (right, y)),
                label(left - 6.0, y + 4.0, Anchor::End, text),
            ]
        };
        self.ticks.iter().flat_map(tick).collect()
    }
}
