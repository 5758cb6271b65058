//! A form's labelled fields.

use leptos::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum FieldKind {
    Half,
    Wide,
    HalfSecret,
    WideSecret,
    Lines,
}

/// Where a field's text is kept.
#[derive(Clone, Copy)]
pub struct Binding {
    get: Memo<String>,
    set: Callback<String>,
}

impl Binding {
    pub fn new(
        get: impl Fn() -> String + Send + Sync + 'static,
        set: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        Self {
            get: Memo::new(move |_| get()),
            set: Callback::new(set),
        }
    }

    pub fn to(signal: RwSignal<String>) -> Self {
        Self::new(move || signal.get(), move |text| signal.set(text))
    }
}

fn id_of(label: &str) -> String {
    label.to_lowercase().replace(' ', "-")
}

pub fn field(
    label: &'static str,
    hint: &'static str,
    input: FieldKind,
    Binding { get, set }: Binding,
) -> AnyView {
    let (id, typed) = (id_of(label), move |event: web_sys::Event| {
        set.run(event_target_value(&event))
    });
    let kind = if matches!(input, FieldKind::HalfSecret | FieldKind::WideSecret) {
        "password"
    } else {
        "text"
    };
    let control = match input {
        FieldKind::Lines => view! { <textarea id=id class="code" rows="3" placeholder=hint spellcheck="false" autocomplete="off" prop:value=get on:input=typed></textarea> }.into_any(),
        _ => view! { <input id=id type=kind class="code" placeholder=hint spellcheck="false" autocapitalize="off" autocomplete="off" prop:value=get on:input=typed /> }.into_any(),
    };
    labelled(
        label,
        !matches!(input, FieldKind::Half | FieldKind::HalfSecret),
        control,
    )
}

/// `options` are (value, text).
pub fn choice_field(
    label: &'static str,
    options: Vec<(String, String)>,
    Binding { get, set }: Binding,
) -> AnyView {
    let options = options.into_iter().map(|(value, text)| {
        let own = value.clone();
        view! { <option value=value prop:selected=move || get.get() == own>{text}</option> }
    });
    let control = view! { <select id=id_of(label) on:change=move |event| set.run(event_target_value(&event))>{options.collect_view()}</select> };
    labelled(label, false, control.into_any())
}

pub fn options(all: &[(&str, &str)]) -> Vec<(String, String)> {
    all.iter()
        .map(|(value, text)| ((*value).to_owned(), (*text).to_owned()))
        .collect()
}

fn labelled(label: &'static str, is_wide: bool, control: AnyView) -> AnyView {
    view! { <div class="field" class:wide=is_wide><label for=id_of(label)>{label}</label>{control}</div> }.into_any()
}

pub fn fields(all: Vec<AnyView>) -> AnyView {
    view! { <div class="fields">{all}</div> }.into_any()
}

pub fn checkbox(label: &'static str, is_checked: RwSignal<bool>) -> AnyView {
    view! { <label class="checkbox"><input type="checkbox" prop:checked=is_checked on:change=move |event| is_checked.set(event_target_checked(&event)) />{label}</label> }.into_any()
}

/// Opens by itself once `is_used`, and closes only by hand.
pub fn folded(title: &'static str, is_used: Signal<bool>, content: AnyView) -> AnyView {
    let has_been_used = Memo::new(move |before| is_used.get() || before == Some(&true));
    view! { <details class="folded" open=has_been_used><summary>{title}</summary>{content}</details> }.into_any()
}
