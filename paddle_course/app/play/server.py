"""The server. It answers this computer only, and serves no file but the page's own."""

import socket
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import flask
import werkzeug.serving
from werkzeug.exceptions import HTTPException, InternalServerError, RequestEntityTooLarge

from paddle_course.app.play import tabs
from paddle_course.app.play.encoding import explain_encoding
from paddle_course.errors import CourseError, file_errors

MAX_UPLOAD_BYTES = 200_000_000
CONTENT_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"

Error = tuple[dict[str, str], int]  # the JSON and the HTTP status


def make_app() -> flask.Flask:
    app = flask.Flask(__name__, static_folder="page", static_url_path="")
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, TRUSTED_HOSTS=["127.0.0.1", "localhost"])
    app.register_error_handler(CourseError, lambda error: ({"error": str(error)}, 422))
    app.register_error_handler(HTTPException, _explain_http_error)
    one_at_a_time = threading.Lock()  # Matplotlib is not thread-safe

    def answer_upload(tab: Callable[[Path], tabs.Answer], name: str) -> flask.Response:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            with file_errors("The upload", "write"):
                path.write_bytes(flask.request.get_data())
            try:
                with one_at_a_time:
                    return flask.jsonify(tab(path))
            except CourseError as error:
                raise CourseError(str(error).replace(str(path), name.capitalize())) from error

    @app.before_request
    def refuse_other_sites() -> None:
        if flask.request.origin not in (None, flask.request.host_url.rstrip("/")):
            flask.abort(403)

    @app.after_request
    def load_nothing_from_elsewhere(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = CONTENT_POLICY
        return response

    @app.get("/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.post("/drawing")
    def drawing() -> flask.Response:
        return answer_upload(tabs.read_drawing, "your drawing")

    @app.post("/photo")
    def photo() -> flask.Response:
        return answer_upload(tabs.read_photo, "your file")

    @app.post("/box")
    def box() -> flask.Response:
        names = ("x", "y", "width", "height")
        x, y, width, height = (flask.request.args.get(name, -1.0, float) for name in names)
        return flask.jsonify(explain_encoding(x, y, width, height))

    @app.post("/detect")
    def detect() -> flask.Response:
        return answer_upload(tabs.detect, "your file")

    @app.post("/example")
    def example() -> flask.Response:
        with one_at_a_time:
            return flask.jsonify(tabs.detect(None))

    @app.post("/words")
    def words() -> flask.Response:
        query = flask.request.get_data(as_text=True)
        with one_at_a_time:
            return flask.jsonify(tabs.neighbours(query))

    return app


def _explain_http_error(error: HTTPException) -> Error:
    message = f"{error.name}."
    if isinstance(error, RequestEntityTooLarge):
        message = f"This file is too large: the limit is {MAX_UPLOAD_BYTES / 1e6:g} MB."
    elif isinstance(error, InternalServerError):
        message = f"The playground failed: {error.original_exception!r}. The terminal has details."
    return {"error": message}, error.code or 500


class QuietHandler(werkzeug.serving.WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


def make_server(port: int) -> werkzeug.serving.BaseWSGIServer:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:  # Werkzeug would exit, not raise
            port = probe.getsockname()[1]
    except OSError as error:
        raise CourseError(f"Port {port} cannot be used: {error.strerror}. Try --port 0.") from error
    return werkzeug.serving.make_server(
        "127.0.0.1", port, make_app(), threaded=True, request_handler=QuietHandler
    )
