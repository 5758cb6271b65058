//! The titled panel, and the labels and text that go in one.

use icesonde_ui_model::captions::Tile;
use icesonde_ui_model::glossary::explain;
use leptos::prelude::*;

/// A titled panel.
#[component]
pub fn Card(
    #[prop(into)] title: TextProp,
    /// One line that says what the card shows.
    #[prop(optional, into)]
    caption: ViewFn,
    /// Controls that go beside the title.
    #[prop(optional, into)]
    tools: ViewFn,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    view! {
        <section class=format!("card {class}")>
            <header>
                <h2>{move || view! { <GlossaryLabel text=title.get().into() /> }}</h2>
                {tools.run()}
                <span class="caption">{caption.run()}</span>
            </header>
            {children()}
        </section>
    }
}

/// A labelled figure, with a note below it. It goes inside a `dl`.
#[component]
pub fn Figure(
    #[prop(into)] label: String,
    value: String,
    #[prop(optional)] note: String,
) -> impl IntoView {
    view! {
        <div class="stat">
            <dt>
                <GlossaryLabel text=label />
            </dt>
            <dd class="value">{value}</dd>
            <dd class="note" title=note.clone()>{note.clone()}</dd>
        </div>
    }
}

/// A headline figure in a card of its own.
#[component]
pub fn TileFigure(tile: Tile) -> impl IntoView {
    view! {
        <dl class="card tile" class:unsure=tile.is_unsure>
            <Figure label=tile.label value=tile.value note=tile.note />
        </dl>
    }
}

/// One of the page's own labels, whose tooltip explains any Iceberg term that it uses.
#[component]
pub fn GlossaryLabel(text: String) -> impl IntoView {
    match explain(&text) {
        Some(meaning) => view! { <span class="term" data-tip=meaning>{text}</span> }.into_any(),
        None => text.into_any(),
    }
}

/// A paragraph of plain text.
#[component]
pub fn Paragraph(
    #[prop(optional)] class: &'static str,
    #[prop(into)] text: String,
) -> impl IntoView {
    view! { <p class=class>{text}</p> }
}
