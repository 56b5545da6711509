package handlers

import (
	"cmp"
	"path"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/internal/snapshots"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/files"
	"tidemark/web"
)

func sendFile(c echo.Context, download files.Download, err error) error {
	if err != nil {
		return err
	}
	types := map[string]string{
		".csv": "text/csv; charset=utf-8", ".json": echo.MIMEApplicationJSON, ".jsonl": jsonLines, ".bin": echo.MIMEOctetStream,
	}
	c.Response().Header().Set(echo.HeaderContentType, types[path.Ext(download.Name)])
	c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="`+download.Name+`"`)
	return download.Write(c.Response())
}

func (s *server) lagSheet(c echo.Context) error {
	group := offsets.Maybe[string]{Value: c.QueryParam("group"), Known: c.QueryParams().Has("group")}
	download, err := servicesOf(c).Groups().ExportLag(c.Request().Context(), group, groupFilterOf(c))
	return sendFile(c, download, err)
}

func (s *server) auditSheet(c echo.Context) error {
	filter, err := auditFilterOf(c)
	if err != nil {
		return err
	}
	download, err := servicesOf(c).AuditLog().Export(c.Request().Context(), filter)
	return sendFile(c, download, err)
}

func formatOf(c echo.Context, usual files.Format) files.Format {
	return cmp.Or(files.Format(c.QueryParam("format")), usual)
}

func (s *server) exportPlan(c echo.Context) error {
	download, err := servicesOf(c).Plans().Export(c.Request().Context(), idOf(c), formatOf(c, files.CSV), false)
	return sendFile(c, download, err)
}

func (s *server) exportSnapshot(c echo.Context) error {
	download, err := servicesOf(c).Snapshots().Export(c.Request().Context(), idOf(c), formatOf(c, files.JSON), c.QueryParam("group"))
	return sendFile(c, download, err)
}

func (s *server) importSnapshot(c echo.Context) error {
	r := c.Request()
	file, header, err := r.FormFile("file")
	if err != nil {
		return renderFormError(c, usererr.Invalid.Errorf("Choose a file."), web.ImportPage)
	}
	defer func() { _ = file.Close() }()
	upload := snapshots.Upload{Content: file, FileName: header.Filename, Group: strings.TrimSpace(c.FormValue("group"))}
	snap, err := servicesOf(c).Snapshots().Import(r.Context(), upload, c.FormValue("name"))
	if err != nil {
		return renderFormError(c, err, web.ImportPage)
	}
	return redirect(c, web.SnapshotLink(snap.ID))
}
