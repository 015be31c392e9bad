"""The page and its static files. Their address changes with their content, so a browser may keep them for good."""

import hashlib
from pathlib import Path

from aiohttp import web

STATIC = Path(__file__).parent / "static"
_LOADED_LATER = "uPlot.esm.js"  # by chart.js


def add_files(app: web.Application) -> None:
    files = sorted(file for file in STATIC.rglob("*") if file.is_file())
    folder = f"static/{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:12]}/"
    # Named in the page, the modules load together and not one import after another.
    modules = [file.relative_to(STATIC) for file in files if file.suffix == ".js" and file.name != _LOADED_LATER]
    links = "".join(f'<link rel="modulepreload" href="static/{module.as_posix()}">' for module in modules)
    text = (STATIC / "index.html").read_text(encoding="utf-8").replace("<!-- modules -->", links)
    text = text.replace('"static/', f'"{folder}')

    async def page(request: web.Request) -> web.Response:
        return web.Response(text=text, content_type="text/html")

    async def say_how_long(request: web.Request, response: web.StreamResponse) -> None:
        is_lasting = request.path.startswith(f"/{folder}") and response.status in (200, 304)
        response.headers["Cache-Control"] = "max-age=31536000, immutable" if is_lasting else "no-cache"

    app.router.add_get("/", page)
    app.router.add_static(f"/{folder}", STATIC)
    app.on_response_prepare.append(say_how_long)
