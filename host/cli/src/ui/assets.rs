//! The page's files, which are embedded in the binary.

use axum::Router;
use axum::routing::get;
use http::header::CONTENT_TYPE;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "dom.js",
    "graph.js",
    "main.js",
    "object.js",
    "overview.js",
    "plan.js",
    "plugins.js",
    "policies.js",
    "subject.js",
    "tree.js",
    "widgets.js",
];

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, content)| {
        let (path, media_type) = match name.rsplit('.').next() {
            Some("html") => ("", "text/html; charset=utf-8"),
            Some("css") => (name, "text/css; charset=utf-8"),
            Some("svg") => (name, "image/svg+xml"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        router.route(&format!("/{path}"), get(([(CONTENT_TYPE, media_type)], content)))
    })
}
