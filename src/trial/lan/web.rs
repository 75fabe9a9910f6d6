//! The web server that stands in for `delivery.baseUrl`, over HTTP and HTTPS.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::IpAddr;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use url::{Host, Url};

use crate::bundle::Invalid;
use crate::trial::process::Process;

const LONGEST_REQUEST: u64 = 32 << 10;

pub enum Body {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

pub struct Site {
    files: BTreeMap<Url, Body>,
    tls: Option<Arc<ServerConfig>>,
    /// Whether what the trial lacks is asked of the real server, which nodes can no longer reach by its name.
    is_online: bool,
}

impl Site {
    pub fn new(is_online: bool) -> Self {
        Self { files: BTreeMap::new(), tls: None, is_online }
    }

    /// Does nothing for a URL that is not HTTP.
    pub fn add(&mut self, url: &str, body: Body) {
        if let Some(url) = web_url(url) {
            self.files.insert(url, body);
        }
    }

    pub fn has(&self, url: &str) -> bool {
        web_url(url).is_some_and(|url| self.files.contains_key(&url))
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.files.keys().filter_map(|url| Some(url.domain()?.trim_end_matches('.').to_owned())).collect()
    }

    pub fn addresses(&self) -> BTreeSet<IpAddr> {
        self.files.keys().filter_map(address_of).collect()
    }

    pub fn ports(&self) -> BTreeSet<u16> {
        self.files.keys().filter_map(Url::port_or_known_default).collect()
    }

    /// If a URL is HTTPS, makes a CA for this run alone, and gives its certificate for the nodes to trust.
    pub fn secure(&mut self) -> Result<Option<String>, Invalid> {
        let secure = self.files.keys().filter(|url| url.scheme() == "https");
        let host = |url: &Url| address_of(url).map(|it| it.to_string()).or(url.domain().map(str::to_owned));
        let hosts: BTreeSet<String> = secure.filter_map(host).collect();
        if hosts.is_empty() {
            return Ok(None);
        }
        let (authority, config) = certify(hosts.into_iter().collect()).map_err(|error| {
            Invalid::new(format!("cannot make a certificate for the trial: {error}"), "check `delivery.baseUrl`")
        })?;
        self.tls = Some(Arc::new(config));
        Ok(Some(authority))
    }

    /// Answers one request. A client that goes away will try again, so errors end only the connection.
    pub fn serve(&self, mut stream: UnixStream, port: u16) -> io::Result<()> {
        let is_secure =
            self.files.keys().any(|url| url.scheme() == "https" && url.port_or_known_default() == Some(port));
        let Some(tls) = self.tls.clone().filter(|_| is_secure) else { return self.respond(&mut stream, "http") };
        let mut stream = StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, stream);
        self.respond(&mut stream, "https")?;
        stream.conn.send_close_notify();
        stream.flush()
    }

    fn respond(&self, stream: &mut (impl Read + Write), scheme: &str) -> io::Result<()> {
        let url = requested(stream, scheme)?;
        let is_same_server = |url: &&Url| self.files.keys().any(|known| known.origin() == url.origin());
        let (status, length, mut body): (_, _, Box<dyn Read>) = match url.as_ref().and_then(|it| self.files.get(it)) {
            Some(Body::Bytes(bytes)) => ("200 OK", bytes.len() as u64, Box::new(&bytes[..])),
            Some(Body::File(path)) => ("200 OK", path.metadata()?.len(), Box::new(File::open(path)?)),
            None => match url.as_ref().filter(is_same_server) {
                Some(url) if self.is_online => return relay(url, stream),
                _ => ("404 Not Found", 0, Box::new(io::empty())),
            },
        };
        stream.write_all(
            format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").as_bytes(),
        )?;
        io::copy(&mut body, stream).map(drop)
    }
}

fn web_url(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    url.set_fragment(None);
    Some(url)
}

/// The URL's host, if that is an address.
pub fn address_in(url: &str) -> Option<IpAddr> {
    address_of(&web_url(url)?)
}

fn address_of(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

/// The URL of a GET request.
fn requested(stream: &mut impl Read, scheme: &str) -> io::Result<Option<Url>> {
    let mut reader = BufReader::new(stream.take(LONGEST_REQUEST));
    let mut head = Vec::new();
    while reader.read_until(b'\n', &mut head)? > "\r\n".len() {}
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let host = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
    let (Some("GET"), Some(host), Some(path)) = (request.method, host, request.path) else { return Ok(None) };
    Ok(web_url(&format!("{scheme}://{}{path}", String::from_utf8_lossy(host.value))))
}

/// Passes on the real server's whole answer, through this machine's curl, so that its trust store and proxy apply.
fn relay(url: &Url, stream: &mut impl Write) -> io::Result<()> {
    let (mut answer, writer) = io::pipe()?;
    let mut curl = Command::new("curl");
    curl.args(["--disable", "--silent", "--globoff", "--http1.1", "--include", "--raw", "--suppress-connect-headers"]);
    curl.args(["--connect-timeout", "30", "--header", "Connection: close", url.as_str()]);
    curl.stdout(writer).stderr(Stdio::null());
    let _curl = Process::start(curl, Vec::new())?;
    io::copy(&mut answer, stream).map(drop)
}

fn certify(hosts: Vec<String>) -> Result<(String, ServerConfig), Box<dyn std::error::Error>> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "swc-gen try");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages.push(KeyUsagePurpose::KeyCertSign);
    let authority_key = KeyPair::generate()?;
    let trusted = authority.self_signed(&authority_key)?.pem();

    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(hosts)?.signed_by(&key, &Issuer::new(authority, authority_key))?;
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    #[allow(deprecated, reason = "ring has no post-quantum ciphers, which a link inside this process does not need")]
    let config =
        ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate.into()], key.into())?;
    Ok((trusted, config))
}
