// Makes OpenGL child windows visible in Debian's Wine 8.0, when preloaded.
//
// Wine draws such a window off screen and copies it to its parent. Debian's
// uninitialized-variables.patch loses the parent in X11DRV_GetDC, so the copy goes to drawable 0 and
// the window stays blank, in any program. Our host's window is at the screen's origin, so the
// screen can stand in for it.
#define _GNU_SOURCE
#include <X11/Xlib.h>
#include <dlfcn.h>

int XCopyArea(Display *display, Drawable from, Drawable to, GC gc, int from_x, int from_y,
              unsigned width, unsigned height, int x, int y) {
    __typeof__(XCopyArea) *copy = dlsym(RTLD_NEXT, "XCopyArea");
    if (to) return copy(display, from, to, gc, from_x, from_y, width, height, x, y);

    Window screen = DefaultRootWindow(display);
    XGCValues over_windows = {.subwindow_mode = IncludeInferiors, .graphics_exposures = False};
    gc = XCreateGC(display, screen, GCSubwindowMode | GCGraphicsExposures, &over_windows);
    copy(display, from, screen, gc, from_x, from_y, width, height, x, y);
    return XFreeGC(display, gc);
}
