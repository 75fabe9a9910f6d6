//! An HTTP and HTTPS server whose answers a test chooses, and which remembers what it was asked.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::{Ca, Identity};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// As sent: with its query, and a whole URL when the server is used as a proxy.
    pub path: String,
    /// By name in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    pub peer: SocketAddr,
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: String,
    body: Body,
    limit: u64,
    stalls: bool,
}

#[derive(Clone)]
enum Body {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

impl Response {
    pub fn new(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self { status, headers: String::new(), body: Body::Bytes(body.as_ref().into()), limit: u64::MAX, stalls: false }
    }

    /// Streams a file from the disk, or answers 404.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        if path.is_file() { Self { body: Body::File(path), ..Self::new(200, "") } } else { Self::new(404, "") }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    /// Promises the whole body, sends this many bytes of it, and hangs up.
    pub fn cut_after(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Promises the whole body, sends this many bytes of it, and waits until the client hangs up.
    pub fn stall_after(self, bytes: u64) -> Self {
        Self { limit: bytes, stalls: true, ..self }
    }

    fn send(&self, stream: &mut (impl Read + Write), with_body: bool) -> io::Result<()> {
        let (length, body): (u64, Box<dyn Read>) = match &self.body {
            Body::Bytes(bytes) => (bytes.len() as u64, Box::new(&bytes[..])),
            Body::File(path) => (path.metadata()?.len(), Box::new(File::open(path)?)),
        };
        let (status, headers) = (self.status, &self.headers);
        let head = format!("HTTP/1.1 {status} Lab\r\nContent-Length: {length}\r\nConnection: close\r\n{headers}\r\n");
        stream.write_all(head.as_bytes())?;
        io::copy(&mut body.take(if with_body { self.limit } else { 0 }), stream)?;
        stream.flush()?;
        if self.stalls {
            io::copy(stream, &mut io::sink())?;
        }
        Ok(())
    }
}

type Handler = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

#[derive(Default)]
struct State {
    routes: BTreeMap<String, Handler>,
    requests: Vec<Request>,
}

/// Listens until it is dropped. A path without a route gets 404.
pub struct Server {
    listener: TcpListener,
    scheme: &'static str,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Listens at `(LOOPBACK, 0)`, which takes a free port, or in a lab at `(HOST, any port)`.
    pub fn http(address: impl Into<SocketAddr>) -> Self {
        Self::listen(address.into(), None)
    }

    /// As [`Server::http`], with a certificate from `ca` for the address.
    pub fn https(address: impl Into<SocketAddr>, ca: &Ca) -> Self {
        let address = address.into();
        Self::https_as(address, &ca.server(&[&address.ip().to_string()]))
    }

    /// As [`Server::http`], with this certificate.
    pub fn https_as(address: impl Into<SocketAddr>, identity: &Identity) -> Self {
        let certificate = CertificateDer::from_pem_slice(identity.certificate.as_bytes()).expect("read a certificate");
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).expect("read a key");
        #[expect(deprecated, reason = "ring lacks post-quantum algorithms, which a test server does not need")]
        let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().expect("ring has TLS 1.3");
        let config = builder.with_no_client_auth().with_single_cert(vec![certificate], key);
        Self::listen(address.into(), Some(Arc::new(config.expect("the key fits the certificate"))))
    }

    fn listen(address: SocketAddr, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind(address).unwrap_or_else(|error| panic!("cannot listen at {address}: {error}"));
        let server = Self { listener, scheme: if tls.is_some() { "https" } else { "http" }, state: Arc::default() };
        let (listener, state) = (server.listener.try_clone().expect("share a socket"), server.state.clone());
        thread::spawn(move || {
            while let Ok((mut socket, peer)) = listener.accept() {
                let (state, tls) = (state.clone(), tls.clone());
                // An error here is a client that hung up or did not trust the certificate.
                thread::spawn(move || match tls {
                    None => answer(&mut socket, peer, &state),
                    Some(tls) => {
                        let mut stream =
                            StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, socket);
                        answer(&mut stream, peer, &state)?;
                        stream.conn.send_close_notify();
                        stream.flush()
                    }
                });
            }
        });
        server
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.local_addr().expect("the socket is bound")
    }

    /// `path` starts with a slash, or is empty.
    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address())
    }

    /// Answers `path` with `handler`, in place of any earlier route. A final `*` fits any end; the longest route wins.
    pub fn route(&self, path: &str, handler: impl Fn(&Request) -> Response + Send + Sync + 'static) {
        lock(&self.state).routes.insert(path.to_owned(), Arc::new(handler));
    }

    /// Answers `path` with `body`, and gives its URL.
    pub fn file(&self, path: &str, body: impl AsRef<[u8]>) -> String {
        self.script(path, vec![Response::new(200, body)])
    }

    /// Answers `path` with each response in turn, and with the last one from then on. Gives its URL.
    pub fn script(&self, path: &str, responses: Vec<Response>) -> String {
        let responses = Mutex::new(responses);
        self.route(path, move |_| match &mut *lock(&responses) {
            last if last.len() == 1 => last[0].clone(),
            responses => responses.remove(0),
        });
        self.url(path)
    }

    /// Serves the files in `folder` under `prefix`, which ends in a slash.
    pub fn folder(&self, prefix: &str, folder: impl Into<PathBuf>) {
        let (length, folder) = (prefix.len(), folder.into());
        self.route(&format!("{prefix}*"), move |request| {
            Response::file(folder.join(without_query(&request.path)[length..].trim_start_matches('/')))
        });
    }

    /// Every request so far, in order.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.state).requests.clone()
    }

    /// How often `path` was asked for. A final `*` fits any end.
    pub fn hits(&self, path: &str) -> usize {
        lock(&self.state).requests.iter().filter(|request| fits(path, request)).count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: the descriptor is open. This frees the port and ends the thread that waits in `accept`.
        unsafe { libc::shutdown(self.listener.as_raw_fd(), libc::SHUT_RDWR) };
    }
}

/// A port that nothing listens on, for a program that cannot choose its own.
pub fn free_port(address: impl Into<IpAddr>) -> u16 {
    let listener = TcpListener::bind((address.into(), 0));
    listener.and_then(|listener| listener.local_addr()).expect("find a free port").port()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn without_query(path: &str) -> &str {
    path.split_once('?').map_or(path, |(path, _)| path)
}

fn fits(route: &str, request: &Request) -> bool {
    let path = without_query(&request.path);
    route.strip_suffix('*').map_or(route == path || route == request.path, |prefix| path.starts_with(prefix))
}

fn answer(stream: &mut (impl Read + Write), peer: SocketAddr, state: &Mutex<State>) -> io::Result<()> {
    let request = read_request(&mut BufReader::new(&mut *stream), peer)?;
    let handler = {
        let mut state = lock(state);
        state.requests.push(request.clone());
        let routes = state.routes.iter().filter(|(route, _)| fits(route, &request));
        routes.max_by_key(|(route, _)| route.len()).map(|(_, handler)| handler.clone())
    };
    handler.map_or(Response::new(404, ""), |handler| handler(&request)).send(stream, request.method != "HEAD")
}

fn read_request(reader: &mut impl BufRead, peer: SocketAddr) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let entry = |header: &httparse::Header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into());
    let headers: BTreeMap<String, String> = parsed.headers.iter().map(entry).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (method, path) = (parsed.method.unwrap_or_default().to_owned(), parsed.path.unwrap_or_default().to_owned());
    Ok(Request { method, path, headers, body, peer })
}
