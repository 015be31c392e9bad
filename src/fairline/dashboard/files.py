"""The page and its static files. Their URL changes with their content, so a browser may cache them indefinitely."""

import hashlib
from pathlib import Path

from aiohttp import web

STATIC = Path(__file__).parent / "static"
_LOADED_LATER = "uPlot.esm.js"  # by chart.js


def add_files(app: web.Application) -> None:
    files = sorted(file for file in STATIC.rglob("*") if file.is_file())
    folder = f"static/{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:12]}/"
    # Preloading fetches the modules in parallel, and not one import after another.
    modules = [file.relative_to(STATIC) for file in files if file.suffix == ".js" and file.name != _LOADED_LATER]
    links = "".join(f'<link rel="modulepreload" href="static/{module.as_posix()}">' for module in modules)
    text = (STATIC / "index.html").read_text(encoding="utf-8").replace("<!-- modules -->", links)
    text = text.replace('"static/', f'"{folder}')

    async def page(request: web.Request) -> web.Response:
        return web.Response(text=text, content_type="text/html")

    async def set_cache_control(request: web.Request, response: web.StreamResponse) -> None:
        is_immutable = request.path.startswith(f"/{folder}") and response.status in (200, 304)
        response.headers["Cache-Control"] = "max-age=31536000, immutable" if is_immutable else "no-cache"

    app.router.add_get("/", page)
    app.router.add_static(f"/{folder}", STATIC)
    app.on_response_prepare.append(set_cache_control)
