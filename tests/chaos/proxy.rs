//! A TCP proxy between one service and one NATS node, which can be cut.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

/// While `cut` holds true, connections are dropped with whatever they carry, and new ones are closed.
pub async fn start(from: SocketAddr, to: SocketAddr, cut: watch::Receiver<bool>) {
    let listener = TcpListener::bind(from).await.expect("a free port");
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut cut = cut.clone();
            tokio::spawn(async move {
                let carry = async {
                    let mut far = TcpStream::connect(to).await?;
                    near.set_nodelay(true).and(far.set_nodelay(true))?;
                    tokio::io::copy_bidirectional(&mut near, &mut far).await
                };
                tokio::select! { biased; _ = cut.wait_for(|cut| *cut) => {}, _ = carry => {} }
            });
        }
    });
}
