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
                <h2>{move || title.get()}</h2>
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
            <dt>{label.into()}</dt>
            <dd class="value">{value}</dd>
            <dd class="note" title=note.clone()>{note.clone()}</dd>
        </div>
    }
    .into_any()
}
