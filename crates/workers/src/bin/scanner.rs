//! The worker that reads rows. It is downloaded when the first are wanted.

use icesonde_views::ScannerSession;
use icesonde_workers::host::WorkerHost;

fn main() {
    WorkerHost::serve(
        |remote| ScannerSession::new(remote.clone(), remote),
        |scanner, _, request| Box::pin(async move { scanner.answer(request).await }),
    );
}
