//! One visitor's files and connections cannot hurt the rest.

mod addresses;
mod connections;
mod photos;
mod uploads;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, RequestBuilder};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{System, Visitor, WAIT_MAX};

fn upload(visitor: &Visitor<'_>, bytes: &[u8]) -> RequestBuilder {
    visitor.request(Method::POST, "uploads").json(&json!({"name": "file", "data": BASE64_STANDARD.encode(bytes)}))
}

/// A connection on which this much has been sent.
async fn begin(system: &System, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&system.url("web")["http://".len()..]).await.unwrap();
    stream.write_all(start.as_bytes()).await.unwrap();
    stream
}

fn head(path: &str, headers: &str, bytes: usize) -> String {
    format!("POST {path} HTTP/1.1\r\nhost: shop\r\n{headers}content-length: {bytes}\r\n\r\n")
}

/// The next status, or 0 if the connection ends without one.
async fn status(stream: &mut TcpStream) -> u16 {
    let mut start = [0; 12];
    let read = tokio::time::timeout(WAIT_MAX, stream.read_exact(&mut start)).await.expect("an answer or an end");
    read.map_or(0, |_| String::from_utf8_lossy(&start[9..]).parse().unwrap())
}
