//! What goes around every chart: its box, its buttons for saving, and its legend.

use leptos::html::Div;
use leptos::prelude::*;

use super::download::{ImageFormat, download};
use crate::widgets::use_size;

/// A narrower box is still being laid out, and has no room beside its labels.
const MIN_WIDTH: f64 = 160.0;

/// A box of a fixed height that holds a chart's marks.
#[component]
pub fn ChartFrame(
    /// Describes the chart to a screen reader, and titles it when it is saved.
    label: String,
    height: f64,
    /// Draws the marks for a width. It is called again when a signal that it reads changes.
    draw: Callback<f64, AnyView>,
) -> impl IntoView {
    let frame = NodeRef::<Div>::new();
    let size = use_size(frame);
    let marks = move || {
        let width = size.get().width;
        (width >= MIN_WIDTH).then(|| draw.run(width))
    };
    let title = StoredValue::new(label.clone());
    let has_failed = RwSignal::new(false);
    view! {
        <div class="chart" node_ref=frame style:height=format!("{height}px")>
            <svg role="group" aria-label=label>{marks}</svg>
            <span class="saving">
                <SaveButton frame title has_failed format=ImageFormat::Svg />
                <SaveButton frame title has_failed format=ImageFormat::Png />
            </span>
        </div>
    }
}

/// A button that saves the chart in `frame` as an image.
#[component]
fn SaveButton(
    frame: NodeRef<Div>,
    title: StoredValue<String>,
    has_failed: RwSignal<bool>,
    format: ImageFormat,
) -> impl IntoView {
    let save = move |_| {
        let Some(frame) = frame.get_untracked() else {
            return;
        };
        let title = title.get_value();
        wasm_bindgen_futures::spawn_local(async move {
            let page_title = document().title();
            let title = format!("{}: {title}", page_title.trim_end_matches(" · Icesonde"));
            let result = download(&frame, &title, format).await;
            has_failed.try_set(result.is_err());
        });
    };
    view! {
        <button
            class="quiet"
            class:failed=has_failed
            data-format=format.name()
            aria-label=format!("Save as {}", format.name())
            on:click=save
        ></button>
    }
}

/// One swatch of a legend, with its meaning.
#[derive(Clone)]
pub struct LegendEntry {
    class: String,
    text: String,
}

impl LegendEntry {
    /// Makes an entry whose swatch has these CSS classes.
    pub fn new(class: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            class: class.into(),
            text: text.into(),
        }
    }
}

/// A chart's legend. It must come right after the [`ChartFrame`] to be saved with it.
#[component]
pub fn Legend(entries: Vec<LegendEntry>) -> impl IntoView {
    let items = entries.into_iter().map(|entry| {
        view! {
            <li>
                <i class=entry.class></i>
                {entry.text}
            </li>
        }
    });
    view! { <ul class="legend">{items.collect_view()}</ul> }
}
