use icesonde_ui_model::glossary::explain;
use leptos::prelude::*;

/// A titled panel. `caption` is the one line that says what it shows.
#[component]
pub fn Card(
    #[prop(into)] title: TextProp,
    #[prop(optional, into)] caption: ViewFn,
    #[prop(optional, into)] tools: ViewFn,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    view! {
        <section class=format!("card {class}")>
            <header>
                <h2>{move || term(title.get().into())}</h2>
                {tools.run()}
                <span class="caption">{caption.run()}</span>
            </header>
            {children()}
        </section>
    }
}

/// A labelled figure, inside a `dl`.
pub fn stat(label: impl Into<String>, value: String, note: String) -> AnyView {
    view! {
        <div class="stat">
            <dt>{term(label.into())}</dt>
            <dd class="value">{value}</dd>
            <dd class="note" title=note.clone()>{note.clone()}</dd>
        </div>
    }
    .into_any()
}

/// A label of ours, which explains any Iceberg term that it uses.
pub fn term(label: String) -> AnyView {
    match explain(&label) {
        Some(meaning) => view! { <span class="term" data-tip=meaning>{label}</span> }.into_any(),
        None => label.into_any(),
    }
}
