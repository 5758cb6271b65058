//! The worker that reads rows. It is downloaded when the first are wanted.

use icesonde_engine::Host;
use icesonde_insight::Scanner;

fn main() {
    let host = Host::new(
        |remote| Scanner::new(remote.clone(), remote),
        |scanner, _, request| Box::pin(async move { scanner.answer(request).await }),
    );
    icesonde_port::listen(move |message, payload| host.hear(message, payload));
}
