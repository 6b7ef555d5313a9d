package main

import (
	"net/http"

	"github.com/labstack/echo/v5"
)

func newEcho(l limits) http.Handler {
	router := echo.New()
	router.Use(forEcho(l.everything))
	router.GET("/", func(c *echo.Context) error { return c.String(http.StatusOK, "hello") })
	router.POST("/login", func(c *echo.Context) error {
		if !signIn(c.Request()) {
			return echo.ErrUnauthorized
		}
		return c.NoContent(http.StatusOK)
	}, forEcho(l.login))
	return router
}

// forEcho adapts Weir's middleware to Echo.
func forEcho(limit middleware) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return echo.WrapMiddleware(limit)(func(c *echo.Context) error {
			err := next(c)
			if err != nil {
				// Echo would answer only after all middleware has returned,
				// and CountStatus would take the failure for a success.
				c.Echo().HTTPErrorHandler(c, err)
			}
			return err
		})
	}
}
