package main

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

func newGin(l limits) http.Handler {
	router := gin.New()
	router.Use(forGin(l.everything))
	router.GET("/", func(c *gin.Context) { c.String(http.StatusOK, "hello") })
	router.POST("/login", forGin(l.login), func(c *gin.Context) {
		if !signIn(c.Request) {
			c.Status(http.StatusUnauthorized)
		}
	})
	return router
}

// forGin adapts Weir's middleware to Gin.
func forGin(limit middleware) gin.HandlerFunc {
	return func(c *gin.Context) {
		passed := false
		limit(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			passed = true
			c.Next()
			// Gin's handlers write to c.Writer, so CountStatus must be told.
			w.WriteHeader(c.Writer.Status())
		})).ServeHTTP(c.Writer, c.Request)
		if !passed {
			c.Abort()
		}
	}
}
