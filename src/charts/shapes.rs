//! The SVG marks that charts are made of.

use icesonde_core::units::shorten;
use leptos::prelude::*;

const FONT_SIZE: f64 = 11.0;

/// Which point of a label lies at its `x`.
#[derive(Clone, Copy)]
pub enum Anchor {
    /// The label starts there.
    Start,
    /// The label is centred there.
    Middle,
    /// The label ends there.
    End,
}

/// Draws a text whose baseline is at `y`.
pub fn label(x: f64, y: f64, anchor: Anchor, text: impl Into<String>) -> AnyView {
    let anchor = match anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    view! { <text x=x y=y text-anchor=anchor>{text.into()}</text> }.into_any()
}

/// Draws a text that is centred on `x`, but kept inside the chart.
pub fn centred_label(x: f64, y: f64, chart_width: f64, text: String) -> AnyView {
    let half = text_width(&text) / 2.0;
    label(x.min(chart_width - half).max(half), y, Anchor::Middle, text)
}

/// Estimates how wide a label of this text is.
pub fn text_width(text: &str) -> f64 {
    icesonde_ui_model::widths::text_width(text, FONT_SIZE)
}

/// Leaves out the middle of a text, as far as that is needed for its label to fit in `room`.
pub fn fitted(text: &str, room: f64) -> String {
    let mut limit = text.chars().count().min((room / 3.0) as usize);
    while limit > 3 && text_width(&shorten(text, limit)) > room {
        limit -= 1;
    }
    shorten(text, limit.max(3))
}

/// Estimates how wide the widest of these labels is, or returns 0 if there are none.
pub fn max_text_width<'a>(texts: impl IntoIterator<Item = &'a String>) -> f64 {
    texts
        .into_iter()
        .map(|text| text_width(text))
        .fold(0.0, f64::max)
}

/// Draws a line down the chart.
pub fn vertical_line(class: &'static str, x: f64, top: f64, bottom: f64) -> AnyView {
    view! { <line class=class x1=x y1=top x2=x y2=bottom /> }.into_any()
}

/// Draws a line across the chart.
pub fn horizontal_line(class: &'static str, y: f64, left: f64, right: f64) -> AnyView {
    view! { <line class=class x1=left y1=y x2=right y2=y /> }.into_any()
}

/// Draws a tick below a horizontal axis that lies at `axis_y`.
pub fn tick(x: f64, axis_y: f64) -> AnyView {
    vertical_line("tick", x, axis_y, axis_y + 4.0)
}

/// Draws a path from its data.
pub fn path(class: impl Into<String>, data: String) -> AnyView {
    view! { <path class=class.into() d=data /> }.into_any()
}

/// Draws a circle.
pub fn circle(class: impl Into<String>, x: f64, y: f64, radius: f64) -> AnyView {
    view! { <circle class=class.into() cx=x cy=y r=radius /> }.into_any()
}

/// Draws a rectangle with rounded corners. A negative width or height counts as zero.
pub fn rect(class: impl Into<String>, x: f64, y: f64, width: f64, height: f64) -> AnyView {
    view! {
        <rect class=class.into() x=x y=y width=width.max(0.0) height=height.max(0.0) rx="2" />
    }
    .into_any()
}

/// Shades the stretch between two values of `x`, which may come in either order.
pub fn band(from_x: f64, to_x: f64, top: f64, bottom: f64) -> AnyView {
    let width = (from_x - to_x).abs();
    rect("band", from_x.min(to_x), top, width, bottom - top)
}

/// Makes marks into a link, with a tooltip that also names it.
///
/// Labels go beside the link and not in it, lest its name differ from its text.
pub fn linked(
    href: impl Fn() -> String + Send + 'static,
    tip: String,
    class: &'static str,
    marks: Vec<AnyView>,
) -> AnyView {
    view! {
        <g class=class>
            <a href=href aria-label=tip.replace('\n', ", ") data-tip=tip.clone()>{marks}</a>
        </g>
    }
    .into_any()
}
