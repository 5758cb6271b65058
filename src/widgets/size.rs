use leptos::html::Div;
use leptos::prelude::*;
use send_wrapper::SendWrapper;
use wasm_bindgen::prelude::*;
use web_sys::ResizeObserver;

/// The element's inner width and height, kept up to date; zero until it is laid out.
pub fn use_size(element: NodeRef<Div>) -> Memo<(f64, f64)> {
    let size = RwSignal::new((0.0, 0.0));
    Effect::new(move || {
        let Some(element) = element.get() else { return };
        let watched = element.clone();
        let measure = move || {
            size.try_set((
                f64::from(watched.client_width()),
                f64::from(watched.client_height()),
            ));
        };
        measure();
        let listener = Closure::<dyn Fn()>::new(measure);
        if let Ok(observer) = ResizeObserver::new(listener.as_ref().unchecked_ref()) {
            observer.observe(&element);
            let kept = SendWrapper::new((observer, listener));
            on_cleanup(move || kept.0.disconnect());
        }
    });
    Memo::new(move |_| size.get())
}
